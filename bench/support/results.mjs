// What a benchmark leaves for the chart.
import { appendFileSync } from 'node:fs';
import { ratio } from './figures.mjs';

/**
 * Enters one comparison with the best peer, and returns its ratio for a table.
 * `ours` and `theirs` are rates; for times, pass them the other way round.
 */
export function compare(door, load, ours, theirs) {
  const file = process.env.BENCH_RATIOS;
  if (file) appendFileSync(file, `${JSON.stringify({ door, load, ratio: ours / theirs })}\n`);
  return ratio(ours, theirs);
}
