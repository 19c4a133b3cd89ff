// Includes and requires point one way. The order of the folders is the map in CONTRIBUTING.md.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { rootDir } from '../support/paths.mjs';

const read = (file) => readFileSync(join(rootDir, file), 'utf8');

const files = ['src', 'node']
  .flatMap((top) => readdirSync(join(rootDir, top), { recursive: true }).map((f) => join(top, f)))
  .filter((file) => /\.(c|h|m?js)$/.test(file));

function usedBy(file) {
  const names = read(file).matchAll(/^#include "(.*)"|(?:require\(| from )'(\..*?)'/gm);
  return [...names].flatMap(([, header, script]) => {
    const beside = join(dirname(file), header ?? script);
    const places = header
      ? [beside, join('src', header)]
      : [beside, `${beside}.js`, `${beside}/index.js`];
    return places.find((place) => files.includes(place)) ?? [];
  });
}

const uses = files.flatMap((from) => usedBy(from).map((to) => [from, to]));
const show = (edges) => edges.map((edge) => edge.join(' -> '));

/** The paths along a circle of edges, or nothing. */
function findCircle(edges) {
  const cleared = new Set();
  function from(path) {
    const last = path.at(-1);
    if (path.indexOf(last) < path.length - 1) return path.slice(path.indexOf(last));
    if (cleared.has(last)) return undefined;
    for (const [start, end] of edges) {
      const circle = start === last && from([...path, end]);
      if (circle) return circle;
    }
    cleared.add(last);
  }
  return edges.map(([start]) => from([start])).find(Boolean);
}

test('a circle is found', () => {
  assert.deepEqual(findCircle(['ab', 'bc', 'cd', 'db']), ['b', 'c', 'd', 'b']);
  assert.equal(findCircle(['ab', 'ac', 'bc']), undefined);
});

test('folders use only those below them in the map', () => {
  const map = read('CONTRIBUTING.md')
    .split(/^## The map$/m)[1]
    .match(/(^\|.*\n)+/m)[0];
  const folders = [...map.matchAll(/^\| `(.*?)`/gm)].map(([, folder]) => folder);
  const rowOf = (file) => folders.findIndex((folder) => file.startsWith(folder));
  assert.deepEqual(
    files.filter((file) => rowOf(file) < 0),
    [],
  );
  assert.deepEqual(show(uses.filter(([from, to]) => rowOf(to) < rowOf(from))), [
    'src/engine/pool.c -> src/broker/remote.h',
    'src/engine/pool.c -> src/local/local.h',
  ]);
});

test('no file uses itself through others', () => {
  assert.ok(uses.some(([from]) => from.endsWith('.js')));
  assert.equal(findCircle(uses), undefined);
});

test('no two folders with one parent use each other', () => {
  const siblings = uses
    .map((edge) => edge.map(dirname))
    .filter(([from, to]) => from !== to && dirname(from) === dirname(to) && dirname(to) !== 'src');
  assert.equal(findCircle(siblings), undefined);
});
