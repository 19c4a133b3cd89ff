import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { printTable, ratio } from '../support/index.mjs';
import {
  example,
  measure,
  nginx,
  node,
  offloop,
  plainTasks,
  tempDir,
  withServer,
  workers,
} from './servers.mjs';

/** Compares each server with the first. */
async function compare(title, path, servers, options) {
  const rows = [];
  let first;
  for (const [name, launch] of Object.entries(servers)) {
    const each = await withServer(launch, (server) => measure(server, path, options));
    first ??= each;
    rows.push([
      name,
      each.perSecond,
      ratio(first.perSecond, each.perSecond),
      each.p99Ms,
      each.cpuUs,
      each.megabytes,
    ]);
  }
  printTable(
    title,
    ['server', 'requests/s', 'offloop is', 'p99 ms', 'CPU µs/request', 'MiB'],
    rows,
  );
}

const folder = tempDir();
writeFileSync(join(folder, 'small.txt'), 'a'.repeat(2048));

const comparisons = {
  hello: () =>
    compare('hello world, 64 connections', '/', {
      offloop: offloop(plainTasks, '--fallback=hello world'),
      'nginx, one worker': nginx(),
      'Node http': node(),
    }),
  task: () =>
    compare(`A trivial uncached task on ${workers} workers, 64 connections`, '/echo?input=1', {
      offloop: offloop(plainTasks),
      'offloop --cluster 2': offloop(plainTasks, '--cluster=2'),
      'Node http, Piscina': node({ threads: workers }),
      'Node http, Piscina, 32 tasks a worker': node({ threads: workers, perWorker: 32 }),
    }),
  single: () =>
    compare(
      'The same task, one connection',
      '/echo?input=1',
      {
        offloop: offloop(plainTasks),
        'offloop --cluster 2': offloop(plainTasks, '--cluster=2'),
        'Node http, Piscina': node({ threads: workers }),
      },
      { connections: 1 },
    ),
  cached: () =>
    compare('A cached result, 64 connections', '/fibo?input=20', {
      offloop: offloop(example('fibo')),
      'Node http, Map': node(),
    }),
  file: () =>
    compare('A file of 2 KiB, 64 connections', '/small.txt', {
      offloop: offloop(plainTasks, `--static=${folder}`),
      'Node http, fs': node({ folder }),
    }),
};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(comparisons))
  await comparisons[name]();
