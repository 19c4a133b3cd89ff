import { appendFileSync } from 'node:fs';
import { join } from 'node:path';

const trace = (line) => appendFileSync(join(process.env.TRACES, 'log'), `${line}\n`);

export const echo = (value) => value;

export default (n) => n + 1;

export function cached(value) {
  trace(value);
  return { value };
}
cached.cache = true;

export function fail() {
  throw Object.assign(new RangeError('too far', { cause: 7 }), { code: 'E_FAR' });
}

export function* count(total) {
  for (let i = 0; i < total; i++) yield i;
  return 'done';
}

export function spin() {
  trace('spinning');
  for (;;);
}
