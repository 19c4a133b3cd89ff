// The engine's wait and run times, in Piscina's form.
'use strict';

/** @typedef {import('./addon-types').Times} Times */

const PERCENTS = Float64Array.of(
  0.001,
  0.01,
  0.1,
  1,
  2.5,
  10,
  25,
  50,
  75,
  90,
  97.5,
  99,
  99.9,
  99.99,
  99.999,
);

/**
 * @param {Times | undefined} times
 * @returns {import('../types').HistogramSummary}
 */
function summarize(times) {
  const { mean = 0, variance = 0, min = 0, max = 0, percentiles = [] } = times ?? {};
  /** @type {any} */
  const summary = { average: mean, mean, stddev: Math.sqrt(Math.max(variance, 0)), min, max };
  PERCENTS.forEach((percent, index) => {
    summary[`p${percent}`.replace('.', '_')] = percentiles[index] ?? 0;
  });
  return summary;
}

module.exports = { PERCENTS, summarize };
