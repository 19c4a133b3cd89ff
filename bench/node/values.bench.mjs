// Echo calls with structured values of many kinds.
import { shapes } from '../codec/shapes.mjs';
import { compareEchoes } from './support/echo.mjs';

const BEYOND_JSON = /Map|Set|dates|BigInts|typed arrays|samples/;

const loads = Object.entries(shapes).map(([name, make]) => [
  `${name} (8)`,
  { make, json: !BEYOND_JSON.test(name) },
]);
await compareEchoes(
  import.meta.url,
  'Echo calls per second with structured values',
  Object.fromEntries(loads),
);
