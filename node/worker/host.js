// The one Node process of `offloop serve --mode thread`. It starts and stops a worker thread
// whenever the server says so; launcher_for_host in src/launch/launcher.h has the protocol.
'use strict';

const { Socket } = require('node:net');
const { createInterface } = require('node:readline');
const { Worker } = require('node:worker_threads');
const { loadAddon } = require('../shared/addon');

const TIME_TO_END = 2000;

const addon = loadAddon();
const host = addon.openHost();
const server = new Socket({ fd: host.socket });

/** @type {Map<string, {thread: Worker, ticket: object, isStuck?: boolean}>} A ticket must outlive its thread. */
const guests = new Map();

/**
 * @param {string} id
 * @param {string} how
 */
function reportExit(id, how) {
  guests.delete(id);
  server.write(`${id} ${how.replace(/\s/g, ' ').slice(0, 150)}\n`);
}

/**
 * @param {string} id
 * @param {number} seat
 */
function start(id, seat) {
  const ticket = addon.seatTicket(host, seat);
  const thread = new Worker(require.resolve('./main.js'), { name: 'offloop' });
  guests.set(id, { thread, ticket });
  thread.postMessage({ ticket: ticket.address });
  let failure = '';
  thread.on('error', (error) => (failure = `failed: ${error?.message}`));
  thread.on('exit', (code) => reportExit(id, failure || `exited with status ${code}`));
}

/**
 * A thread inside a native call ends only when that returns. Once no other thread is left to lose,
 * the whole process goes instead, and the server starts another.
 * @param {string} id
 */
function kill(id) {
  const guest = guests.get(id);
  if (!guest) return;
  const check = setInterval(() => {
    guest.isStuck = true;
    if ([...guests.values()].every(({ isStuck }) => isStuck)) process.kill(process.pid, 'SIGKILL');
  }, TIME_TO_END);
  guest.thread.terminate().finally(() => clearInterval(check));
}

createInterface({ input: server }).on('line', (line) => {
  const [order, id, seat] = line.split(' ');
  try {
    if (order === 'start') start(id, Number(seat));
    else kill(id);
  } catch (error) {
    reportExit(id, `could not be started (${error})`);
  }
});
