// offloop serve examples/fibo.js --input-header fibo
// It is a CPU load, so the recursion is plain on purpose.

/** @param {number} n @returns {number} */
const recurse = (n) => (n < 2 ? 1 : recurse(n - 2) + recurse(n - 1));

/** @param {unknown} n */
export function fibo(n) {
  if (typeof n === 'number' && Number.isInteger(n) && n >= 0 && n <= 77) return recurse(n);
  const message = `expected a whole number from 0 to 77, not ${JSON.stringify(n) ?? 'nothing'}`;
  throw Object.assign(new RangeError(message), { code: 'ERR_OFFLOOP_INPUT' });
}
fibo.cache = true;
