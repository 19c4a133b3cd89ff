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

module.exports = { echo: (value) => value, compute, sliced, unsliced };
