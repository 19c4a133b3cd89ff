// Tasks that compute: how near a pool comes to the ideal speed-up, and what it costs to start.
import { setTimeout as sleep } from 'node:timers/promises';
import { median, printTable, quick, treeUsage } from '../support/index.mjs';
import { isolated, roundsPerMillisecond, work } from './support/measure.mjs';
import { WORKERS, pools } from './support/pools.mjs';

async function timed(action) {
  const cpu = treeUsage().cpuSeconds;
  const started = performance.now();
  await action();
  return { wall: performance.now() - started, cpu: 1000 * (treeUsage().cpuSeconds - cpu) };
}

async function speedUp(name, rounds, calls) {
  const pool = await pools[name].open({ file: 'work.cjs' });
  const inPool = (count) =>
    Promise.all(
      Array.from({ length: 16 }, async () => {
        while (count-- > 0) await pool.run('compute', rounds);
      }),
    );
  await inPool(Math.max(Math.ceil(calls / 4), 2 * WORKERS));
  work.compute(rounds);
  const alone = await timed(() => {
    for (let call = 0; call < calls / WORKERS; call++) work.compute(rounds);
  });
  const pooled = await timed(() => inPool(calls));
  await pool.close();
  return { ofIdeal: alone.wall / pooled.wall, cpu: pooled.cpu / calls };
}

async function startUp(name) {
  const started = performance.now();
  const pool = await pools[name].open({ file: 'work.cjs' });
  await pool.run('echo', 1);
  const firstResult = performance.now() - started;
  await sleep(200);
  const memory = treeUsage().pssBytes / 2 ** 20;
  await pool.close();
  return { firstResult, memory };
}

const measure = await isolated(import.meta.url, (what, ...args) =>
  ({ speedUp, startUp })[what](...args),
);
const names = ['offloop', 'offloop processes', 'piscina'];
const perMillisecond = roundsPerMillisecond();

printTable(
  'Computing tasks, two workers and 16 calls in flight',
  ['task', 'pool', 'of the ideal speed-up', 'CPU ms a call'],
  [0.1, 1, 100].flatMap((milliseconds) =>
    names.map((name) => {
      const calls = Math.round((quick ? 400 : 1000) / milliseconds);
      const { ofIdeal, cpu } = measure(
        'speedUp',
        name,
        Math.round(milliseconds * perMillisecond),
        calls,
      );
      return [`${milliseconds} ms`, name, `${(100 * ofIdeal).toFixed(0)}%`, cpu];
    }),
  ),
);

printTable(
  'Starting a pool of two workers',
  ['pool', 'ms from import to first result', 'idle MiB, with the program'],
  names.map((name) => {
    const runs = Array.from({ length: quick ? 3 : 5 }, () => measure('startUp', name));
    return [
      name,
      median(runs.map((run) => run.firstResult)),
      median(runs.map((run) => run.memory)),
    ];
  }),
);
