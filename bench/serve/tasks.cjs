const fibo = (n) => (n < 2 ? 1 : fibo(n - 2) + fibo(n - 1));

/** Ten milliseconds of computing. */
function work(input) {
  for (const end = performance.now() + 10; performance.now() < end;);
  return input;
}

exports.echo = (input) => input;
exports.cached = Object.assign((input) => input, { cache: true });
exports.coalesced = Object.assign(work, { coalesce: true });
exports.fibo = fibo;
for (let i = 0; i < 512; i++) exports[`t${i.toString(8).padStart(3, '0')}`] = (input) => input;
