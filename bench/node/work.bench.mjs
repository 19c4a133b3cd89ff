// Tasks that compute: how near a pool comes to the ideal speed-up, and what it costs to start.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { compare, formatNumber, median, printTable, quick, treeUsage } from '../support/index.mjs';
import { isolated, roundsPerMillisecond, work } from './support/measure.mjs';
import { WORKERS, pools, taskFile } from './support/pools.mjs';

async function timed(action) {
  const cpu = treeUsage().cpuSeconds;
  const started = performance.now();
  await action();
  return { wall: performance.now() - started, cpu: 1000 * (treeUsage().cpuSeconds - cpu) };
}

async function speedUp(name, rounds, calls, inFlight) {
  const pool = await pools[name].open({ file: 'work.cjs' });
  const inPool = (count) =>
    Promise.all(
      Array.from({ length: inFlight }, async () => {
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

/** What no pool of threads can beat. */
function bareWorkers() {
  const start = () => new Worker(taskFile('once.cjs'), { workerData: 0 });
  const answers = Array.from({ length: WORKERS }, () => once(start(), 'message'));
  return { run: () => Promise.race(answers), close() {} };
}

async function startUp(name) {
  const started = performance.now();
  const pool = pools[name] ? await pools[name].open({ file: 'work.cjs' }) : bareWorkers();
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
  'Computing tasks on two workers: the share of the ideal speed-up, and CPU ms a call',
  ['task (calls in flight)', ...names],
  [
    [0.01, 256],
    [0.1, 256],
    [0.1, 16],
    [1, 16],
    [100, 16],
  ].map(([milliseconds, inFlight]) => {
    const calls = Math.round((quick ? 400 : 1000) / milliseconds);
    const rounds = Math.round(milliseconds * perMillisecond);
    const cells = names.map((name) => {
      const { ofIdeal, cpu } = measure('speedUp', name, rounds, calls, inFlight);
      return `${(100 * ofIdeal).toFixed(0)}%, ${formatNumber(cpu)}`;
    });
    return [`${milliseconds} ms (${inFlight})`, ...cells];
  }),
);

function startRow(name) {
  const runs = Array.from({ length: quick ? 3 : 5 }, () => measure('startUp', name));
  const typical = (figure) => median(runs.map((run) => run[figure]));
  return [name, typical('firstResult'), pools[name] ? typical('memory') : ''];
}

const threadPeers = ['piscina', 'poolifier', 'tinypool', 'workerpool'];
const processPeers = ['poolifier json', 'tinypool json', 'workerpool json'];
const starts = [
  ['Node, threads', 'offloop', ...threadPeers],
  ['Node, processes', 'offloop processes', ...processPeers],
].flatMap(([door, ...contestants]) => {
  const rows = contestants.map(startRow);
  const [ours, ...theirs] = rows.map(([, time]) => time);
  compare(door, 'cold start', Math.min(...theirs), ours);
  return rows;
});
printTable(
  'Starting a pool of two workers',
  ['pool', 'ms from import to first result', 'idle MiB, with the program'],
  [...starts, startRow('two bare Workers')],
);
