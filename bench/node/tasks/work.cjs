/** Arithmetic that the compiler cannot drop. About 1 ns a round. */
function compute(rounds, seed = 1) {
  for (let round = 0; round < rounds; round++) seed = (Math.imul(seed, 1103515245) + 12345) | 0;
  return seed;
}

const STEP = 10_000;

function* sliced(rounds) {
  let seed = 1;
  for (let done = 0; done < rounds; done += STEP) {
    seed = compute(STEP, seed);
    yield;
  }
  return seed;
}

/** The same steps as `sliced`, without its pauses. */
function unsliced(rounds) {
  let seed = 1;
  for (let done = 0; done < rounds; done += STEP) seed = compute(STEP, seed);
  return seed;
}

const echo = (value) => value;
const manyNames = Array.from({ length: 1000 }, (_, number) => [`task${number}`, echo]);

module.exports = {
  echo,
  echoLater: async (value) => await value,
  fail(value) {
    throw new RangeError(`${value} is out of range`);
  },
  *count(length) {
    for (let number = 0; number < length; number++) yield number;
  },
  countTo({ length, port }) {
    for (let number = 0; number < length; number++) port.postMessage(number);
  },
  compute,
  sliced,
  unsliced,
};
// Only where they are called: the other benchmarks time the loading of a small module.
if (process.env.MANY_NAMES) Object.assign(module.exports, Object.fromEntries(manyNames));
