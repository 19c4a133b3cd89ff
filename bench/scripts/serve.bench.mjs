// A JavaScript task with a small JSON body: `offloop serve` against Node's http with Piscina.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { buildDir, parseWrk, printTable, quick, ratio, treeUsage } from '../support/index.mjs';

const here = (name) => join(import.meta.dirname, name);
const offloop = (mode) => [
  join(buildDir, 'offloop'),
  ...['serve', here('tasks.mjs'), '--port', '0', '--workers', '2', '--mode', mode],
];
const servers = {
  'Node and Piscina': [process.execPath, here('peer.mjs')],
  'offloop, processes': offloop('process'),
  'offloop, threads': offloop('thread'),
};
const loads = { total: 'A trivial JavaScript task', cached: 'Its cached reply' };

function post(url, seconds) {
  const flags = ['--latency', `-d${seconds}s`, '-c64', '-t1', '-s', here('post.lua'), url];
  const result = parseWrk(execFileSync('wrk', flags, { encoding: 'utf8' }));
  assert.equal(result.errors, 0);
  return result;
}

const figures = { total: [], cached: [] };
for (const [name, [program, ...flags]] of Object.entries(servers)) {
  const server = spawn(program, flags, { stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    const origin = /http\S+/.exec(await once(server.stdout, 'data'))[0];
    post(`${origin}/total`, 1);
    for (const task of Object.keys(loads)) {
      const before = treeUsage(server.pid);
      const result = post(`${origin}/${task}`, quick ? 1 : 3);
      const { cpuSeconds, pssBytes } = treeUsage(server.pid);
      const cpu = ((cpuSeconds - before.cpuSeconds) * 1e6) / result.requests;
      figures[task].push({ name, ...result, cpu, memory: pssBytes / 2 ** 20 });
    }
  } finally {
    server.kill();
    await once(server, 'exit');
  }
}

for (const [task, title] of Object.entries(loads)) {
  const [peer] = figures[task];
  printTable(
    `${title} over HTTP (2 workers, 64 connections)`,
    ['server', 'requests/s', 'against Node', 'p99 ms', 'CPU µs each', 'PSS MiB'],
    figures[task].map(({ name, perSecond, p99Ms, cpu, memory }) => {
      return [name, perSecond, ratio(perSecond, peer.perSecond), p99Ms, cpu, memory];
    }),
  );
}
