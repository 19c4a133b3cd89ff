// Runs a call once in every worker, and again in those that start later.
'use strict';

const { codec } = require('../shared/codec');
const { Call } = require('./call');

/** @typedef {import('../types').BroadcastOptions} BroadcastOptions */

const ENDS_WITH_ITS_WORKER = /^ERR_OFFLOOP_(WORKER_DIED|CLOSED|MODULE)$/;

class Broadcaster {
  #owner;
  /** @type {Map<unknown, (worker: number) => void>} By the caller's key. */
  #replays = new Map();

  /** @param {import('./owner').Owner} owner */
  constructor(owner) {
    this.#owner = owner;
  }

  /**
   * @param {number} worker
   * @param {string} name
   * @param {unknown} input
   * @param {import('../types').RunOptions} options
   */
  #callWorker(worker, name, input, options) {
    return new Promise((resolve, reject) => {
      const call = Object.assign(new Call(resolve, reject), { name, worker });
      this.#owner.submit(call, input, options);
    });
  }

  /** @param {unknown} key */
  #forget(key) {
    const replay = this.#replays.get(key);
    if (replay) this.#owner.crew.onLaunch.delete(replay);
    this.#replays.delete(key);
  }

  /**
   * @param {string} name
   * @param {unknown} input
   * @param {BroadcastOptions} options
   */
  #remember(name, input, { key = Symbol(), timeout }) {
    const copy = codec().unpackFromPort(structuredClone(codec().packForPort(input)));
    /** @param {number} worker */
    const replay = (worker) => {
      this.#callWorker(worker, name, copy, { timeout }).catch((error) => {
        if (!ENDS_WITH_ITS_WORKER.test(error?.code)) this.#owner.emit('error', error);
      });
    };
    this.#forget(key);
    this.#replays.set(key, replay);
    this.#owner.crew.onLaunch.add(replay);
    return () => this.#replays.get(key) === replay && this.#forget(key);
  }

  /**
   * @param {string} name
   * @param {unknown} input
   * @param {BroadcastOptions} options
   */
  async broadcast(name, input, options) {
    const { signal, timeout } = options;
    const workers = this.#owner.workerStats().filter(({ phase }) => phase !== 'leaving');
    const forget = options.replay ? this.#remember(name, input, options) : undefined;
    try {
      return await Promise.all(
        workers.map(({ id }) => this.#callWorker(id, name, input, { signal, timeout })),
      );
    } catch (error) {
      if (/** @type {any} */ (error)?.code !== 'ERR_OFFLOOP_WORKER_DIED') forget?.();
      throw error;
    }
  }
}

module.exports = { Broadcaster };
