// An empty C task, against libuv's own pool with the same number of threads.
import { execFileSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { buildDir, median, printTable, quick, ratio } from '../support/index.mjs';

const program = join(buildDir, 'bench/library/empty_calls');
const [rounds, milliseconds] = quick ? [1, 200] : [5, 400];
const pools = { uv: 'uv_queue_work', thread: 'offloop, threads', process: 'offloop, processes' };

const rows = [];
for (const workers of new Set([1, availableParallelism()])) {
  for (const inFlight of [1, 256]) {
    const samples = { uv: [], thread: [], process: [] };
    for (let round = 0; round < rounds; round++) {
      for (const pool of Object.keys(pools)) {
        const output = execFileSync(program, [pool, workers, inFlight, milliseconds]);
        samples[pool].push(JSON.parse(output));
      }
    }
    const typical = (pool, figure) => median(samples[pool].map((sample) => sample[figure]));
    for (const [pool, name] of Object.entries(pools)) {
      const rate = typical(pool, 'perSecond');
      const speedUp = ratio(rate, typical('uv', 'perSecond'));
      rows.push([workers, inFlight, name, rate, speedUp, typical(pool, 'cpuUs')]);
    }
  }
}
printTable(
  `An empty C task (median of ${rounds})`,
  ['workers', 'in flight', 'pool', 'calls/s', 'against libuv', 'CPU µs a call'],
  rows,
);
