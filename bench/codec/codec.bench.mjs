// Microseconds to encode and decode a value once, against structuredClone.
import codec from '../../node/codec/index.js';
import { median, printTable, quick, ratio } from '../support/index.mjs';
import { shapes } from './shapes.mjs';

const ROUNDS = quick ? 3 : 7;
const ROUND_MS = 15;

function microseconds(action) {
  const start = performance.now();
  let runs = 0;
  while (performance.now() - start < ROUND_MS) {
    for (const stop = runs + 1 + (runs >> 3); runs < stop; runs++) action();
  }
  return ((performance.now() - start) * 1000) / runs;
}

// Every shape runs in every round, so the codec never gets to specialise on one.
const loads = Object.entries(shapes).map(([name, make]) => {
  const [value, twin] = [make(), make()];
  const size = codec.encode(value);
  const bytes = Buffer.from(codec.output.bytes.subarray(0, size));
  const actions = [
    () => codec.encode(value),
    () => codec.decode(bytes),
    () => structuredClone(twin),
  ];
  return { name, size, actions, samples: actions.map(() => []) };
});
for (let round = 0; round < ROUNDS; round++) {
  for (const { actions, samples } of loads) {
    actions.forEach((action, i) => samples[i].push(microseconds(action)));
  }
}

printTable(
  'Encoding a value and decoding it, in microseconds',
  ['value', 'bytes', 'encode', 'decode', 'structuredClone', 'speed-up'],
  loads.map(({ name, size, samples }) => {
    const [encode, decode, clone] = samples.map(median);
    return [name, size, encode, decode, clone, ratio(clone, encode + decode)];
  }),
);
