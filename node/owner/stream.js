// A call's partial results as an async iterator.
'use strict';

const { Call } = require('./call');
const { AbortError } = require('../shared/errors');

/** With more than this unread, the task is paused. */
const MOST_UNREAD = 16;

/** @typedef {import('../types').RunOptions} RunOptions */

/**
 * What map and stream need of a pool.
 * @typedef {object} Dispatcher
 * @property {(call: Call, input: unknown, options: RunOptions, mayWait?: boolean) => Promise<void> | void} start
 *   With `mayWait`, a full queue gives a promise of the time to try again.
 * @property {(call: Call, error: unknown) => void} cancel
 * @property {(call: Call, paused: boolean) => void} hold
 */

/** @template Partial, Result */
class Stream {
  /** @type {Partial[]} */
  #unread = [];
  /** @type {((step: any) => void)[]} */
  #readers = [];
  #dispatcher;
  /** @type {Call} */
  #call;
  #isPaused = false;
  #hasSettled = false;
  #hasEnded = false;

  /**
   * @param {Dispatcher} dispatcher
   * @param {unknown} input
   * @param {RunOptions} options
   */
  constructor(dispatcher, input, options) {
    this.#dispatcher = dispatcher;
    const call = (this.#call = new Call(ignore, ignore));
    call.onPartial = (partial) => this.#add(/** @type {Partial} */ (partial));
    /** @type {Promise<Result>} The task's final result. */
    this.result = new Promise((resolve, reject) => Object.assign(call, { resolve, reject }));
    // This also counts as handling a failure, which the iterator reports.
    const onSettled = () => {
      this.#hasSettled = true;
      for (const read of this.#readers.splice(0)) read(this.next());
    };
    this.result.then(onSettled, onSettled);
    dispatcher.start(call, input, options);
  }

  /** @param {Partial} value */
  #add(value) {
    const read = this.#readers.shift();
    if (read) read({ done: false, value });
    else if (this.#unread.push(value) > MOST_UNREAD) this.#hold(true);
  }

  /** @param {boolean} paused */
  #hold(paused) {
    if (this.#isPaused !== paused) this.#dispatcher.hold(this.#call, (this.#isPaused = paused));
  }

  /** @returns {Promise<IteratorResult<Partial, Result | undefined>>} */
  next() {
    if (this.#hasEnded) return Promise.resolve({ done: true, value: undefined });
    if (this.#unread.length > 0) {
      if (this.#unread.length <= MOST_UNREAD / 2) this.#hold(false);
      return Promise.resolve({ done: false, value: /** @type {Partial} */ (this.#unread.shift()) });
    }
    if (!this.#hasSettled) return new Promise((resolve) => this.#readers.push(resolve));
    this.#hasEnded = true;
    return this.result.then((value) => ({ done: true, value }));
  }

  /**
   * @param {Result} [value]
   * @returns {Promise<IteratorResult<Partial, Result | undefined>>}
   */
  async return(value) {
    this.#hasEnded = true;
    this.#unread = [];
    this.#dispatcher.cancel(this.#call, new AbortError('the reader has left'));
    return { done: true, value };
  }

  [Symbol.asyncIterator]() {
    return this;
  }
}

function ignore() {}

module.exports = { Stream };
