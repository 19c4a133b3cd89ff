// Memory at rest and over time, and how a cluster shares out connections.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { printTable, quick, treeUsage, wrk } from '../support/index.mjs';
import { withConnections } from './crowd.mjs';
import { node, offloop, plainTasks, withServer } from './servers.mjs';

const residentKiB = (pid) =>
  Number(readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmRSS:\s+(\d+)/)[1]);

const idle = quick ? 1000 : 10_000;
const memory = [];
for (const [name, launch] of Object.entries({
  offloop: offloop(plainTasks, '--fallback=hi'),
  'Node http': node({ threads: 0 }),
}))
  await withServer(launch, async (server) => {
    const [own, all] = [residentKiB(server.pid), treeUsage(server.pid).rssBytes];
    const loaded = await withConnections(server, idle, () => residentKiB(server.pid));
    memory.push([name, own / 1024, all / 2 ** 20, (loaded - own) / idle]);
  });
printTable(
  `Resident memory, idle and with ${idle} idle connections`,
  ['server', 'MiB', 'MiB with workers', 'KiB a connection'],
  memory,
);

await withServer(offloop(plainTasks), async ({ url, pid }) => {
  const rows = [];
  let calls = 0;
  for (const goal of quick ? [1, 2e5] : [1, 5e5, 11e5]) {
    while (calls < goal) calls += (await wrk(`${url}/echo?input=1`, { seconds: 1 })).requests;
    rows.push([calls, residentKiB(pid) / 1024, treeUsage(pid).rssBytes / 2 ** 20]);
  }
  printTable('Resident memory over many calls', ['calls', 'MiB', 'MiB with workers'], rows);
});

await withServer(offloop(plainTasks, '--cluster=2', '--fallback=hi'), async (server) => {
  const shares = async () => {
    const metrics = await (await fetch(`${server.url}/_offloop/metrics`)).text();
    return metrics.match(/(?<=^offloop_http_connections.* )\d+$/gm).map(Number);
  };
  const [, underWrk] = await Promise.all([
    wrk(server.url, { seconds: 1 }),
    sleep(700).then(shares),
  ]);
  printTable(
    'Connections in --cluster 2',
    ['clients', 'front 1', 'front 2'],
    [
      ['wrk, 64 at once', ...underWrk],
      ['1,000 in bursts of 100', ...(await withConnections(server, 1000, shares))],
    ],
  );
});
