// Echo calls with structured values of many kinds.
import { shapes } from '../codec/shapes.mjs';
import { compareEchoes } from './support/echo.mjs';

const BEYOND_JSON = /Map|Set|dates|BigInts|typed arrays|samples/;

const loads = Object.entries(shapes).map(([name, make]) => [
  `${name} (8)`,
  { make, json: !BEYOND_JSON.test(name) },
]);
/** No two have a key in common. */
const unlikeObjects = () =>
  Array.from({ length: 16 }, (_, object) =>
    Object.fromEntries(Array.from({ length: 1000 }, (_, i) => [`key-${object}-${i}`, i])),
  );
loads.push([
  '16 objects with 1,000 keys, in turn (8)',
  { make: unlikeObjects, mixes: true, json: true },
]);

await compareEchoes(
  import.meta.url,
  'Echo calls per second with structured values',
  Object.fromEntries(loads),
);
