// Abort signals. A signal gets one listener, however many calls it governs.
'use strict';

/** @typedef {import('../types').AnySignal} AnySignal */

/** @type {WeakMap<AnySignal, {watches: Set<Watch>, stop: () => void}>} */
const bySignal = new WeakMap();

/** @param {any} signal an EventTarget or an EventEmitter */
function listenTo(signal) {
  /** @type {Set<Watch>} */
  const watches = new Set();
  const listener = () => [...watches].forEach((watch) => watch.onAbort(signal.reason));
  const isTarget = 'addEventListener' in signal;
  if (isTarget) signal.addEventListener('abort', listener);
  else signal.on('abort', listener);
  const stop = () => {
    bySignal.delete(signal);
    if (isTarget) signal.removeEventListener('abort', listener);
    else signal.removeListener('abort', listener);
  };
  const entry = { watches, stop };
  bySignal.set(signal, entry);
  return entry;
}

class Watch {
  #entry;

  /**
   * @param {AnySignal} signal
   * @param {(reason: unknown) => void} onAbort
   */
  constructor(signal, onAbort) {
    this.onAbort = onAbort;
    this.#entry = bySignal.get(signal) ?? listenTo(signal);
    this.#entry.watches.add(this);
  }

  end() {
    const { watches, stop } = this.#entry;
    if (watches.delete(this) && watches.size === 0) stop();
  }
}

module.exports = { Watch };
