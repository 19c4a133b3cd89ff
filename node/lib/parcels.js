// The owner's part in calls whose input crosses by port. If a worker is free, the parcel goes to it
// at once. Otherwise the call queues like any other, and the worker that claims it asks.
'use strict';

const { pack } = require('./postbox');

/**
 * @typedef {import('./postbox').Postbox} Postbox
 * @typedef {object} Parcel
 * @property {number} token
 * @property {Postbox} [postbox] where it went
 * @property {[import('./postbox').Message, any[]]} [kept] until a worker asks for it
 */

class Parcels {
  #lastToken = 0;
  /** @type {Map<number, Parcel>} */
  #waiting = new Map();

  /** @returns {Parcel} */
  open() {
    return { token: ++this.#lastToken, postbox: undefined, kept: undefined };
  }

  /**
   * @param {Parcel} parcel
   * @param {Postbox} postbox
   * @param {unknown} value
   * @param {any[]} transfers
   */
  send(parcel, postbox, value, transfers) {
    postbox.post(pack(parcel.token, value, transfers), transfers);
    parcel.postbox = postbox;
  }

  /**
   * Takes the value as it is now, and its transfers, out of the caller's hands.
   * @param {Parcel} parcel
   * @param {unknown} value
   * @param {any[]} transfers
   */
  keep(parcel, value, transfers) {
    const message = pack(parcel.token, value, transfers);
    parcel.kept = structuredClone([message, transfers], { transfer: transfers });
    this.#waiting.set(parcel.token, parcel);
  }

  /**
   * @param {number} token
   * @param {Postbox} postbox of the worker that asks
   */
  handOver(token, postbox) {
    const parcel = this.#waiting.get(token);
    if (!parcel?.kept) return;
    const [message, transfers] = parcel.kept;
    this.#waiting.delete(token);
    parcel.kept = undefined;
    parcel.postbox = postbox;
    postbox.post(message, transfers);
  }

  /** @param {Parcel} parcel of a call that failed, perhaps before a worker took it */
  discard(parcel) {
    this.#waiting.delete(parcel.token);
    parcel.postbox?.recall(parcel.token);
  }
}

module.exports = { Parcels };
