const { existsSync } = require('node:fs');
const { threadId } = require('node:worker_threads');
const { currentTask } = require('../../node');

exports.describe = (input) => ({
  type: Buffer.isBuffer(input) ? 'buffer' : typeof input,
  input: Buffer.isBuffer(input) ? [...input] : input,
});
exports.echo = (input) => input;
exports.bytes = () => Buffer.from([0, 255]);
exports.where = () => ({ pid: process.pid, threadId });

exports.page = (name) => `<p>${name}</p>`;
exports.page.contentType = 'text/html; charset=utf-8';
exports.typed = async (type) => {
  await null;
  currentTask().setContentType(type);
  return 'typed';
};

exports.reject = () => {
  throw Object.assign(new Error('that is not a colour'), { code: 'ERR_OFFLOOP_INPUT' });
};
exports.fail = () => {
  throw new Error('the secret is 1234');
};
exports.exit = () => process.exit(7);
exports.spin = () => {
  for (;;);
};
exports.spin.timeout = 200;

let runs = 0;
exports.shared = (gate) => {
  console.log('shared run');
  while (!existsSync(gate));
  return ++runs;
};
exports.shared.coalesce = true;

exports.steps = function* (count) {
  for (let step = 1; step <= count; step++) yield { step };
  return 'done';
};

exports.map = () => new Map([['a', 1]]);
exports.notAFunction = 5;
