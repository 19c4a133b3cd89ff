// Brokers store messages, and machines of several versions share a broker.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { inflateSync } from 'node:zlib';
import codec from '../../node/codec/index.js';
import { samples } from './samples.mjs';
import { bytesOf, fingerprint } from './support.mjs';

const stored = JSON.parse(readFileSync(new URL('format-1.json', import.meta.url), 'utf8'));

for (const [name, value] of Object.entries(samples)) {
  test(`${name}: what 0.1.0 wrote is read, and is what is written today`, () => {
    const bytes = inflateSync(Buffer.from(stored[name], 'base64'));
    // Shapes that come again are remembered and compiled.
    for (let round = 0; round < 10; round++) assert.ok(bytesOf(value).equals(bytes));
    const copy = codec.decode(bytes);
    assert.deepEqual(copy, value);
    assert.equal(fingerprint(structuredClone(copy)), fingerprint(structuredClone(value)));
  });
}
