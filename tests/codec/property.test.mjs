import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import codec from '../../node/codec/index.js';
import { randomSource, randomValue } from './generate.mjs';
import { assertLikeStructuredClone, bytesOf, fingerprint } from './support.mjs';

const SEEDS = Number(process.env.SEEDS ?? 800);
const digest = (data) => createHash('sha256').update(data).digest('hex');

test('random values arrive as structuredClone gives them', () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    assertLikeStructuredClone(randomValue(seed), `seed ${seed}`);
  }
});

test('bytes are equal exactly when the values that arrive are', () => {
  const valueByBytes = new Map();
  const bytesByValue = new Map();
  // The second pass meets caches that other values have filled.
  for (let step = 0; step < SEEDS; step++) {
    const seed = Math.min(step, SEEDS - 1 - step);
    const original = randomValue(seed);
    const bytes = digest(bytesOf(original));
    const value = digest(fingerprint(structuredClone(original)));
    assert.equal(valueByBytes.get(bytes) ?? value, value, `seed ${seed}`);
    assert.equal(bytesByValue.get(value) ?? bytes, bytes, `seed ${seed}`);
    valueByBytes.set(bytes, value);
    bytesByValue.set(value, bytes);
  }
});

test('a message that is cut short is refused', () => {
  for (let seed = 0; seed < SEEDS; seed++) {
    const bytes = bytesOf(randomValue(seed));
    const end = randomSource(seed)(bytes.length);
    assert.throws(() => codec.decode(bytes, 0, end), /not a value/, `seed ${seed}`);
  }
});

test('a damaged message gives a value or an error, and leaves the decoder sound', () => {
  for (let seed = 0; seed < SEEDS / 2; seed++) {
    const random = randomSource(seed);
    const sound = bytesOf(randomValue(seed));
    const damaged = Buffer.from(sound);
    for (let i = 0; i < 3; i++) damaged[random(Math.min(damaged.length, 200))] = random(256);
    try {
      codec.decode(damaged);
    } catch (error) {
      assert.ok(error instanceof Error, `seed ${seed}`);
    }
    assert.deepEqual(bytesOf(codec.decode(sound)), sound, `seed ${seed}`);
  }
});
