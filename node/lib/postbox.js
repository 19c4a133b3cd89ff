// The side road for values that only postMessage can carry. The call or its result still goes
// through the channel, with a token that names the parcel.
'use strict';

const { receiveMessageOnPort } = require('node:worker_threads');
const { codec } = require('./codec');
const { Status, offloopError } = require('./errors');

/**
 * A token alone recalls the earlier message of that token.
 * @typedef {[token: number, form?: number, content?: any]} Message
 */

/** The content is what the codec packed, the value itself, or a Buffer's memory. */
const [PACKED, BARE, BUFFER] = [0, 1, 2];

/**
 * Binary data that is transferred whole needs no packing.
 * @param {number} token
 * @param {any} value
 * @param {any[]} transfers
 * @returns {Message}
 */
function pack(token, value, transfers) {
  const [memory] = transfers;
  if (transfers.length === 1 && memory instanceof ArrayBuffer) {
    const isWhole =
      ArrayBuffer.isView(value) &&
      value.buffer === memory &&
      value.byteLength === memory.byteLength;
    if (isWhole && Buffer.isBuffer(value)) return [token, BUFFER, memory];
    if (isWhole || value === memory) return [token, BARE, value];
  }
  return [token, PACKED, codec().packForPort(value, transfers)];
}

/** @param {Message} message */
function unpack([, form, content]) {
  if (form === PACKED) return codec().unpackFromPort(content);
  return form === BUFFER ? Buffer.from(content) : content;
}

class Postbox {
  #port;
  /** @type {Map<number, Message>} */
  #arrived = new Map();
  /** @type {Map<number, () => void>} */
  #awaited = new Map();

  /** @param {import('node:worker_threads').MessagePort} port */
  constructor(port) {
    this.#port = port;
  }

  /** Takes parcels in as they come, so that recalled ones are let go. */
  listen() {
    this.#port.on('message', (message) => this.#accept(message)).unref();
    return this;
  }

  /** @param {Message} message */
  #accept(message) {
    const [token] = message;
    if (message.length > 1) this.#arrived.set(token, message);
    else this.#arrived.delete(token);
    this.#awaited.get(token)?.();
  }

  /**
   * @param {Message} message
   * @param {any[]} transfers
   */
  post(message, transfers) {
    this.#port.postMessage(message, transfers);
  }

  /** @param {number} token */
  recall(token) {
    this.#port.postMessage([token]);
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
    const message = /** @type {Message} */ (this.#arrived.get(token));
    this.#arrived.delete(token);
    this.#awaited.delete(token);
    return unpack(message);
  }

  /**
   * @param {number} token
   * @param {(() => void) | undefined} onArrival undefined ends the wait
   */
  expect(token, onArrival) {
    if (onArrival) this.#awaited.set(token, onArrival);
    else this.#awaited.delete(token);
  }

  /**
   * Lets go of the parcels before this one. Results come in order, so nobody will take them.
   * @param {number} token
   */
  dropBefore(token) {
    this.has(token);
    for (const each of this.#arrived.keys()) if (each < token) this.#arrived.delete(each);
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
  const kinds = transfers.filter((each) => !(each instanceof ArrayBuffer));
  const what =
    kinds.length > 0
      ? `a transferred ${kinds[0]?.constructor?.name ?? kinds[0]}`
      : codec().output.obstacle;
  const error = offloopError(Status.NOT_SUPPORTED, `${what} cannot be sent ${where}`);
  return Object.assign(error, { name: 'DataCloneError' });
}

const TO_A_PROCESS = "between processes or machines; use mode 'thread'";

module.exports = { Postbox, TO_A_PROCESS, cannotPostError, pack };
