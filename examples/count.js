// A sliced task: it counts to its input, or practically for ever without one.

// A step only has to be short. The worker runs as many as fit its time.
const STEP = 10_000;
const PROGRESS_EVERY = 10_000 * STEP;

/** @param {unknown} input */
export function* run(input) {
  const limit = input === undefined || input === '' ? Number.MAX_SAFE_INTEGER : Number(input);
  if (!Number.isSafeInteger(limit) || limit < 0) {
    const error = new RangeError('expected a whole number to count to');
    throw Object.assign(error, { code: 'ERR_OFFLOOP_INPUT' });
  }
  console.log('Start');
  try {
    let count = 0;
    while (count < limit) {
      for (const pause = Math.min(count + STEP, limit); count < pause;) count++;
      yield count % PROGRESS_EVERY === 0 ? count : undefined;
    }
    return count;
  } finally {
    console.log('End');
  }
}
