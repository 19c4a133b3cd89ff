// The side road for values that only postMessage can carry. The call or its result still goes
// through the channel, with a token that names the parcel.
'use strict';

const { receiveMessageOnPort } = require('node:worker_threads');
const codec = require('../codec');
const { Status, offloopError } = require('./errors');

/** @typedef {{token: number, content?: unknown}} Parcel Without content, it recalls an earlier one. */

class Postbox {
  #port;
  /** @type {Map<number, Parcel>} */
  #arrived = new Map();
  /** @type {Map<number, () => void>} */
  #awaited = new Map();

  /** @param {import('node:worker_threads').MessagePort} port */
  constructor(port) {
    this.#port = port;
  }

  /** Takes parcels in as they come, so that recalled ones are let go. */
  listen() {
    this.#port.on('message', (parcel) => this.#accept(parcel)).unref();
    return this;
  }

  /** @param {Parcel} parcel */
  #accept(parcel) {
    if ('content' in parcel) this.#arrived.set(parcel.token, parcel);
    else this.#arrived.delete(parcel.token);
    this.#awaited.get(parcel.token)?.();
  }

  /**
   * @param {number} token
   * @param {unknown} content what codec.packForPort made
   * @param {any[]} transfers
   */
  post(token, content, transfers) {
    this.#port.postMessage({ token, content }, transfers);
  }

  /** @param {number} token */
  recall(token) {
    this.#port.postMessage({ token });
  }

  /** @param {number} token */
  has(token) {
    while (!this.#arrived.has(token)) {
      const received = receiveMessageOnPort(this.#port);
      if (!received) return false;
      this.#accept(received.message);
    }
    return true;
  }

  /** @param {number} token of a parcel that it has */
  take(token) {
    const { content } = /** @type {Parcel} */ (this.#arrived.get(token));
    this.#arrived.delete(token);
    this.#awaited.delete(token);
    return codec.unpackFromPort(/** @type {any} */ (content));
  }

  /**
   * @param {number} token
   * @param {(() => void) | undefined} onArrival undefined ends the wait
   */
  expect(token, onArrival) {
    if (onArrival) this.#awaited.set(token, onArrival);
    else this.#awaited.delete(token);
  }

  /** Lets go of parcels whose calls were cancelled. No call may be pending. */
  clear() {
    this.has(NaN);
    this.#arrived.clear();
  }

  close() {
    this.#port.close();
  }
}

/**
 * For a value that needs a port where there is none.
 * @param {any[]} transfers
 * @param {string} where completes "cannot be sent ..."
 */
function cannotPostError(transfers, where) {
  const item = transfers.find((each) => !(each instanceof ArrayBuffer));
  const what = item ? `a transferred ${item.constructor?.name}` : codec.output.obstacle;
  const error = offloopError(Status.NOT_SUPPORTED, `${what} cannot be sent ${where}`);
  return Object.assign(error, { name: 'DataCloneError' });
}

const TO_A_PROCESS = "between processes or machines; use mode 'thread'";

module.exports = { Postbox, TO_A_PROCESS, cannotPostError };
