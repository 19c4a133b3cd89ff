// `make test` gives each target a fixed number of inputs from a fixed seed. `make fuzz` sets these.
import { randomInt } from 'node:crypto';

const { FUZZ_SECONDS, FUZZ_ONLY, TEST_SEED } = process.env;

/** For each target; 0 in a short run. */
export const seconds = Number(FUZZ_SECONDS ?? 0);
if (FUZZ_SECONDS !== undefined && !/^\d+$/.test(FUZZ_SECONDS))
  throw new Error(`FUZZ_SECONDS takes a whole number, not "${FUZZ_SECONDS}"`);
export const seed = Number(TEST_SEED ?? (seconds ? randomInt(1, 2 ** 31) : 1));

/** Whether a target, such as `links/url`, is to run. */
export const isChosen = (name) => !FUZZ_ONLY || `${name}/`.startsWith(`${FUZZ_ONLY}/`);
