// Draws the rounds of a run from its seed. Each round has only some kinds of call and of trouble,
// so that most errors have no excuse in most rounds.

/** Inputs with these numbers are for the tasks that share runs. Every other input is used once. */
export const SHARED_INPUTS = 32;

/** As tasks.c and tasks.mjs declare them. */
export const declaredTimeouts = { hurried: 3, hang: 50 };
export const isShared = ({ task }) => task === 'cached' || task === 'coalesced';
export const isSliced = ({ task }) => task === 'count';

/** A seeded source of whole numbers below `limit`. */
export function randomSource(seed) {
  const random = (limit) => {
    seed = (seed + 0x9e3779b9) | 0;
    let bits = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) % limit;
  };
  random.oneIn = (count) => random(count) === 0;
  random.pick = (items) => items[random(items.length)];
  return random;
}

const letter = randomSource(0);
const filler = Buffer.from(Array.from({ length: 1 << 20 }, () => 97 + letter(26))).toString();
const inputOf = (number, size) => `${number}:${filler.substr(number % 65536, size)}`;

/** Of each thousand calls, in a round that has them. The rest are `echo`. */
const shares = {
  nap: 10,
  limited: 50,
  hurried: 20,
  cached: 100,
  coalesced: 20,
  reject: 20,
  count: 10,
};

/** Calls in flight, and calls in the round. The last is more than the channel holds. */
const paces = [
  [1, 100],
  [4, 500],
  [32, 2000],
  [256, 4000],
  [256, 4000],
  [1024, 4000],
  [20_000, 20_000],
];

function drawCall(random, number, mix) {
  const call = { number, task: mix.tasks[random(1000)] ?? 'echo', priority: 0, timeout: 0 };
  const limit = !mix.sizes || random(10) ? 40 : random(200) ? 3000 : 700_000;
  const key = random(SHARED_INPUTS);
  call.input = isShared(call) ? inputOf(key, key * key) : inputOf(number, random(limit));
  call.retries = mix.fixedRetries ?? (mix.retries ? random(3) : 0);
  call.isStreamed = isSliced(call) && random.oneIn(2);
  // It is cancelled once this many further calls have been submitted or have settled.
  call.cancelAfter = mix.cancels && random.oneIn(20) ? random(2 * mix.window) : -1;
  if (mix.priorities) call.priority = random(3);
  if (mix.timeouts && random.oneIn(10)) call.timeout = random.pick([1, 2, 5, 20, 100, 600_000]);
  return call;
}

/**
 * Yields `{ window, calls, events }`. An event strikes when `after` calls of its round have settled.
 * `door.troubles` gives the share of rounds that have each kind of event, or of deadly call, as one
 * in so many; the first rounds have each kind in turn, so that a short run meets them all.
 */
export function* drawRounds(seed, total, door) {
  const random = randomSource(seed);
  const unmet = Object.keys(door.troubles);
  for (let first = SHARED_INPUTS, left = total; left > 0;) {
    const [window, usualSize] = random.pick(paces);
    const size = Math.min(usualSize, left, Math.ceil(total / 16));
    const mix = {
      window: Math.min(window, size, door.mostInFlight ?? Infinity),
      tasks: Object.entries(shares).flatMap(([task, share]) =>
        random.oneIn(3) ? Array(share).fill(task) : [],
      ),
      sizes: random.oneIn(2),
      cancels: random.oneIn(2),
      fixedRetries: door.fixedRetries,
    };
    if (door.fixedRetries === undefined)
      for (const option of ['retries', 'priorities', 'timeouts']) mix[option] = random.oneIn(2);

    const calls = Array.from({ length: size }, (_, index) => drawCall(random, first + index, mix));
    const plain = { ...mix, tasks: [], timeouts: false };
    const events = [];
    const due = unmet.shift();
    for (const [kind, rarity] of Object.entries(door.troubles)) {
      if (!random.oneIn(rarity) && kind !== due) continue;
      for (let count = rarity > 5 ? 1 : 1 + random(2); count > 0; count--) {
        const after = random(size);
        if (kind !== 'crash' && kind !== 'hang')
          events.push({ kind, after, seed: random(2 ** 31) });
        else calls[after] = { ...drawCall(random, first + after, plain), task: kind };
      }
    }
    yield { window: mix.window, calls, events };
    first += size;
    left -= size;
  }
}
