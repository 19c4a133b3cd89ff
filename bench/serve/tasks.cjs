const fibo = (n) => (n < 2 ? 1 : fibo(n - 2) + fibo(n - 1));

/** It stands for about ten milliseconds of computing. */
const work = (input) => fibo(31) && input;

exports.echo = (input) => input;
exports.cached = Object.assign((input) => input, { cache: true });
exports.work = work;
exports.coalesced = Object.assign((input) => work(input), { coalesce: true });
exports.fibo = fibo;
for (let i = 0; i < 512; i++) exports[`t${i.toString(8).padStart(3, '0')}`] = (input) => input;
