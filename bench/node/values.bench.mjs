// Echo calls with structured values of many kinds.
import { isDeepStrictEqual } from 'node:util';
import { shapes } from '../codec/shapes.mjs';
import { compareEchoes } from './support/echo.mjs';

function survivesJson(value) {
  try {
    return isDeepStrictEqual(JSON.parse(JSON.stringify(value)), structuredClone(value));
  } catch {
    return false;
  }
}

const loads = Object.entries(shapes).map(([name, make]) => [
  `${name} (8)`,
  {
    make,
    get json() {
      return survivesJson(make());
    },
  },
]);
await compareEchoes(import.meta.url, 'Echo calls per second', Object.fromEntries(loads));
