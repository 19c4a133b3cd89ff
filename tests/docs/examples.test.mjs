// Runs the code blocks of the pages, as the files in examples/ describe.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, test } from 'node:test';
import { examples, excuses, find } from './example.mjs';
import { noMachines, startMachine } from './machine.mjs';
import { blocksOf, pages } from './pages.mjs';

const folder = new URL('examples/', import.meta.url);
for (const file of readdirSync(folder)) await import(new URL(file, folder));

test('every block is run or excused by a file in tests/docs/examples', () => {
  const taken = [...examples, ...excuses]
    .flatMap(({ page, markers }) => markers.flatMap((marker) => find(page, marker)))
    .map(({ place }) => place);
  const places = pages.flatMap(blocksOf).map(({ place }) => place);
  assert.deepEqual(
    places.filter((place) => !taken.includes(place)),
    [],
  );
});

const textOf = (found) => (Array.isArray(found) ? found.map(textOf) : found.text);

describe('the examples', { concurrency: 2 }, () => {
  for (const { page, name, markers, run } of examples) {
    test(`${page}: ${name}`, { skip: noMachines, timeout: 200_000 }, async (t) => {
      const blocks = markers.map((marker) => textOf(find(page, marker)));
      await run(await startMachine(t), ...blocks);
    });
  }
});
