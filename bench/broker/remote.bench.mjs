// Remote calls against BullMQ, on one server without persistence. REDIS_SERVER names another program.
import assert from 'node:assert/strict';
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { promisify } from 'node:util';
import {
  buildDir,
  freePort,
  median,
  printTable,
  quick,
  ratio,
  rootDir,
} from '../support/index.mjs';
import { bullmqClient, offloopClient } from './clients.mjs';

const milliseconds = quick ? 500 : 1500;
const here = join(rootDir, 'bench/broker');
const port = await freePort();
const url = `redis://127.0.0.1:${port}`;

const children = new Set();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

async function start(readyText, command, ...words) {
  const child = spawn(command, words.map(String), { stdio: ['ignore', 'pipe', 'inherit'] });
  children.add(child);
  await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => text.includes(readyText) && resolve());
    child.on('exit', () => reject(new Error(`${command} ended early`)));
  });
  return () => (child.kill(), children.delete(child), once(child, 'exit'));
}

const ask = (...words) => execFileSync('redis-cli', ['-p', port, ...words], { encoding: 'utf8' });
const startMachine = (module, ...flags) =>
  start('ready', join(buildDir, 'offloop'), 'worker', module, '--broker', url, ...flags);

async function withBrokerCpu(measure) {
  const seconds = () =>
    [...ask('INFO', 'cpu').matchAll(/^used_cpu_(?:sys|user):(\S+)/gm)].reduce(
      (sum, [, value]) => sum + Number(value),
      0,
    );
  const before = seconds();
  const { calls, ...figures } = await measure();
  const brokerMicros = (1e6 * (seconds() - before)) / calls;
  return { perSecond: calls / figures.seconds, medianMicros: figures.medianMicros, brokerMicros };
}

async function drive(client, { inFlight, bytes }, duration) {
  const roundTrips = [];
  const text = 'x'.repeat(bytes);
  const start = performance.now();
  const lane = async (_, id) => {
    for (let sent; (sent = performance.now()) < start + duration;) {
      assert.equal((await client.call({ id, text })).id, id);
      roundTrips.push(performance.now() - sent);
    }
  };
  await Promise.all(Array.from({ length: inFlight }, lane));
  const seconds = (performance.now() - start) / 1000;
  return { calls: roundTrips.length, seconds, medianMicros: 1000 * median(roundTrips) };
}

async function measureNode(stopWorker, openClient, load) {
  const client = await openClient(port);
  await drive(client, load, milliseconds / 2);
  const figures = await withBrokerCpu(() => drive(client, load, milliseconds));
  await client.close();
  await stopWorker();
  ask('FLUSHALL');
  return figures;
}

async function measureC(machines, task, { inFlight, bytes }) {
  const words = [url, task, bytes, inFlight, milliseconds].map(String);
  const run = () => promisify(execFile)(join(buildDir, 'bench/broker/caller'), words);
  const figures = await withBrokerCpu(async () => JSON.parse((await run()).stdout));
  await Promise.all(machines.map((stop) => stop()));
  return figures;
}

const cTasks = join(buildDir, 'bench/broker/tasks.so');

async function compare(title, load) {
  const rows = [];
  for (const concurrency of load.inFlight > 1 ? [32, 256] : [1]) {
    const stop = await start('ready', 'node', join(here, 'bullmq-worker.mjs'), port, concurrency);
    rows.push([`BullMQ, concurrency ${concurrency}`, await measureNode(stop, bullmqClient, load)]);
  }
  const [, peer] = rows.reduce((a, b) => (a[1].perSecond > b[1].perSecond ? a : b));
  const stop = await startMachine(join(here, 'tasks.mjs'), '--workers', 1);
  rows.push(['offloop, Node to JavaScript', await measureNode(stop, offloopClient, load)]);
  const machine = await startMachine(cTasks, '--workers', 1);
  rows.push(['offloop, C to C', await measureC([machine], 'echo', load)]);
  printTable(
    title,
    ['', 'calls/s', 'against BullMQ', 'median round trip, µs', 'broker CPU a call, µs'],
    rows.map(([name, { perSecond, medianMicros, brokerMicros }]) => {
      return [name, perSecond, ratio(perSecond, peer.perSecond), medianMicros, brokerMicros];
    }),
  );
}

/**
 * While the broker has time to spare, each exchange carries one call, which is the dearest way. As
 * it gets busier, batches grow. Calls of 1 s reach the same rates with 100 times the workers.
 */
async function measureReach() {
  const rows = [];
  for (const count of [2, 8, 24]) {
    const start = () => startMachine(cTasks, '--workers', 16, '--mode', 'thread');
    const machines = await Promise.all(Array.from({ length: count }, start));
    const load = { inFlight: 2 * 16 * count, bytes: 16 };
    const { perSecond, brokerMicros } = await measureC(machines, 'ten_milliseconds', load);
    const busy = `${Math.round(perSecond / (16 * count))}%`;
    const fed = [1e4, 1e6].map((callMicros) => callMicros / brokerMicros / 16);
    rows.push([count, perSecond, busy, brokerMicros, ...fed]);
  }
  const fed = ['10 ms', '1 s'].map((time) => `machines for one broker core at ${time}`);
  printTable(
    'Calls of 10 ms on machines of 16 workers',
    ['machines', 'calls/s', 'workers busy', 'broker CPU a call, µs', ...fed],
    rows,
  );
}

const place = ['--bind', '127.0.0.1', '--port', port, '--save', ''];
const stopBroker = await start('Ready to', process.env.REDIS_SERVER ?? 'redis-server', ...place);
await compare('One call at a time', { inFlight: 1, bytes: 16 });
await compare('256 small calls in flight', { inFlight: 256, bytes: 16 });
await compare('16 calls of 100 kB in flight', { inFlight: 16, bytes: 100_000 });
await measureReach();
await stopBroker();
