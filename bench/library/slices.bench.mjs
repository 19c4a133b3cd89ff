// What slicing costs a C task, and how long others wait behind sliced calls.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildDir, median, percentile, printTable, quick } from '../support/index.mjs';

const modes = ['loop', 'thread', 'process'];

/** Returns a function that gives all samples of one figure. */
function measure(kind, mode, rounds) {
  const program = join(buildDir, 'bench/library/slices');
  const lines = execFileSync(program, [kind, mode, rounds], { encoding: 'utf8' })
    .trim()
    .split('\n');
  return (figure) => lines.map((line) => JSON.parse(line)[figure]);
}

printTable(
  'The same C work as a plain and as a sliced task',
  ['mode', 'plain, µs a step', 'sliced, µs a step', 'cost of slicing'],
  modes.map((mode) => {
    const samples = measure('overhead', mode, quick ? 5 : 41);
    const [plain, sliced] = [samples('plain'), samples('sliced')];
    const cost = median(sliced.map((time, round) => time / plain[round] - 1));
    return [mode, median(plain), median(sliced), `${(100 * cost).toFixed(1)}%`];
  }),
);

printTable(
  'Delays in µs behind 10 endless sliced C calls a worker, with a budget of 1,000 µs',
  ['mode', "the loop's turn, p99", 'a short call, p50', 'a short call, p99'],
  modes.map((mode) => {
    const samples = measure('delay', mode, quick ? 100 : 1000);
    const calls = samples('call');
    return [mode, percentile(samples('turn'), 99), median(calls), percentile(calls, 99)];
  }),
);
