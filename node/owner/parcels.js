// The owner's part in calls whose input is a parcel. Plain memory waits in the depot. Anything else
// goes by port: at once if a worker is free, and otherwise when the one that claims the call asks.
'use strict';

const { Depot, OWNER } = require('../shared/depot');
const { pack } = require('../shared/postbox');

/**
 * @typedef {import('../shared/postbox').Postbox} Postbox
 * @typedef {object} Parcel
 * @property {number} token
 * @property {Postbox} [postbox] where it went
 * @property {[import('../shared/postbox').Message, any[]]} [kept] with its transfers, until it goes
 */

class Parcels {
  depot = Depot.open();
  #lastToken = 0;
  /** @type {Map<number, Parcel>} */
  #waiting = new Map();

  /**
   * @param {unknown} value
   * @param {any[]} transfers
   * @returns {Parcel}
   */
  open(value, transfers) {
    const token = ++this.#lastToken;
    return { token, postbox: undefined, kept: [pack(token, value, transfers), transfers] };
  }

  /** @param {Parcel} parcel */
  deposit(parcel) {
    if (!parcel.kept || !this.depot?.deposit(OWNER, ...parcel.kept)) return false;
    parcel.kept = undefined;
    return true;
  }

  /**
   * @param {Parcel} parcel
   * @param {Postbox} postbox
   */
  send(parcel, postbox) {
    if (!parcel.kept) return;
    postbox.post(...parcel.kept);
    parcel.kept = undefined;
    parcel.postbox = postbox;
  }

  /**
   * If it has not gone yet, takes it and its transfers out of the caller's hands.
   * @param {Parcel} parcel
   */
  keep(parcel) {
    if (!parcel.kept) return;
    parcel.kept = structuredClone(parcel.kept, { transfer: parcel.kept[1] });
    this.#waiting.set(parcel.token, parcel);
  }

  /**
   * @param {number} token
   * @param {Postbox} postbox of the worker that asks
   */
  handOver(token, postbox) {
    const parcel = this.#waiting.get(token);
    this.#waiting.delete(token);
    if (parcel) this.send(parcel, postbox);
  }

  /** @param {Parcel} parcel of a call that failed, perhaps before a worker took it */
  discard(parcel) {
    this.#waiting.delete(parcel.token);
    this.depot?.collect(OWNER, parcel.token);
    parcel.postbox?.recall(parcel.token);
  }
}

module.exports = { Parcels };
