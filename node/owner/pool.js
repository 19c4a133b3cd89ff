// The class that programs use. node/types.d.ts documents each member.
'use strict';

const { EventEmitterAsyncResource } = require('node:events');
const { Call, checkRunOptions } = require('./call');
const { context, currentCall, currentTask, onWorkerExit } = require('../shared/context');
const { Status, closedError, notRemotely, offloopError } = require('../shared/errors');
const { wouldRecurse } = require('../shared/files');
const { fillOptions } = require('./options');
const { Statistics } = require('./statistics');
const { taskNameOf } = require('../shared/task-names');
const { move, transferableSymbol, valueSymbol } = require('../shared/transfer');

/** @typedef {import('../types').RunOptions} RunOptions */

const NO_OPTIONS = Object.freeze({});
const LONGEST_DELAY = 2 ** 31 - 1;
/** Calls in flight at which a remote pool counts as full, for needsDrain and for map. */
const REMOTE_CAPACITY = 256;

// One executor for all promises saves a closure for each call.
/** @type {Call} */
let newCall;
/** @type {(resolve: (value: any) => void, reject: (error: unknown) => void) => void} */
const makeCall = (resolve, reject) => void (newCall = new Call(resolve, reject));

class Pool extends EventEmitterAsyncResource {
  /** @type {import('./owner').Owner | undefined} None where starting workers would recurse. */
  #owner;
  #options;
  #capacity;
  #createdAt = process.hrtime.bigint();
  #needsDrain = false;
  #wasBusy = false;
  /** @type {(() => void)[]} */
  #awaitingRoom = [];
  /** @type {Promise<void> | undefined} */
  #closed;
  /** @type {(() => void) | undefined} */
  #onClosed;
  #statistics = new Statistics(() => this.#owner);
  /** @type {import('./broadcast').Broadcaster | undefined} */
  #broadcaster;
  /** @type {object | undefined} */
  #tasks;

  /** @param {import('../types').Options} [options] */
  constructor(options = {}) {
    super({ name: 'Piscina' });
    const filled = (this.#options = fillOptions(options));
    const isRemote = filled.mode === 'remote';
    this.#capacity = isRemote
      ? REMOTE_CAPACITY
      : filled.maxThreads * filled.concurrentTasksPerWorker;
    if (filled.filename && wouldRecurse(filled.filename)) return;
    const { Owner } = require('./owner');
    const owner = (this.#owner = new Owner(filled, options.broker, {
      emitter: this,
      onSettled: () => this.#afterCalls(owner),
      onClosed: () => this.#finishClosing(),
    }));
    this.on('newListener', (event) => {
      if (event === 'completed' || event === 'failed') owner.reportsCalls = true;
    });
  }

  /**
   * @param {unknown} input
   * @param {RunOptions} [options]
   */
  run(input, options = NO_OPTIONS) {
    const promise = new Promise(makeCall);
    this.#start(newCall, input, options);
    return promise;
  }

  /**
   * @param {Call} call
   * @param {unknown} input
   * @param {RunOptions} options
   * @returns {Promise<void> | void} if `mayWait` and the queue is full, when to try again
   */
  #start(call, input, options, mayWait = false) {
    try {
      if (options !== NO_OPTIONS) checkRunOptions(options);
      call.name = taskNameOf(this.#options, options);
      const owner = this.#openOwner();
      if (!owner || !call.name) return;
      owner.submit(call, input, options);
      this.#wasBusy = true;
      if (!this.#needsDrain && owner.pending >= this.#capacity) this.#announceDrain(true);
    } catch (error) {
      const isFull = mayWait && /** @type {any} */ (error)?.code === 'ERR_OFFLOOP_QUEUE_FULL';
      if (isFull && this.#owner?.pending) return new Promise((go) => this.#awaitingRoom.push(go));
      call.reject(error);
    }
  }

  /** Undefined for a program's own code in its worker, which is to wait there for ever. */
  #openOwner() {
    if (this.#closed) throw closedError();
    if (this.#owner || !currentCall()) return this.#owner;
    throw offloopError(
      Status.INVALID,
      'this pool was made while its own file loaded in a worker, so it has no workers; ' +
        'make it inside the task',
    );
  }

  /** @param {boolean} needsDrain */
  #announceDrain(needsDrain) {
    this.#needsDrain = needsDrain;
    const event = needsDrain ? 'needsDrain' : 'drain';
    // Even without a listener yet: a program may add one right after the call that filled the pool.
    Promise.resolve(event).then(this.#emitLater);
  }

  /** @param {string} event */
  #emitLater = (event) => {
    if (this.listenerCount(event) > 0) this.#owner?.emit(event);
  };

  /** @param {import('./owner').Owner} owner */
  #afterCalls(owner) {
    if (this.#awaitingRoom.length > 0) for (const go of this.#awaitingRoom.splice(0)) go();
    if (this.#needsDrain && owner.pending < this.#capacity) this.#announceDrain(false);
    if (owner.pending > 0) return;
    if (this.#wasBusy) {
      this.#wasBusy = false;
      if (this.listenerCount('idle') > 0) owner.emit('idle');
    }
    if (this.#closed) owner.addon.closePool(owner.handle, false);
  }

  /** @type {import('./stream').Dispatcher} */
  #dispatcher = {
    start: (call, input, options, mayWait) => this.#start(call, input, options, mayWait),
    cancel: (call, error) => this.#owner?.cancel(call, error),
    hold: (call, paused) =>
      this.#owner?.addon[paused ? 'pause' : 'resume'](this.#owner.handle, call.id),
  };

  get tasks() {
    /** @type {Record<string | symbol, unknown>} */
    const known = Object.create(null);
    return (this.#tasks ??= new Proxy(known, {
      get: (_, name) => {
        // Without these two, awaiting or serialising the object would submit calls.
        if (typeof name !== 'string' || name === 'then' || name === 'toJSON') return undefined;
        return (known[name] ??= this.#callerOf(name));
      },
    }));
  }

  /** @param {string} name */
  #callerOf(name) {
    const plain = { name };
    /** @type {(input: unknown, options?: RunOptions) => Promise<unknown>} */
    return (input, options) => this.run(input, options ? { ...options, name } : plain);
  }

  /**
   * @param {Iterable<unknown> | AsyncIterable<unknown>} inputs
   * @param {import('../types').MapOptions} [options]
   */
  map(inputs, options = NO_OPTIONS) {
    const { mode, maxQueue } = this.#options;
    const room = mode === 'remote' ? maxQueue : this.#capacity + maxQueue;
    const window = Math.min(Math.max(room, 1), 16 * this.#capacity, 4096);
    return require('./map').mapInputs(this.#dispatcher, inputs, options, window);
  }

  /**
   * @param {unknown} input
   * @param {RunOptions} [options]
   */
  stream(input, options = NO_OPTIONS) {
    const { Stream } = require('./stream');
    return new Stream(this.#dispatcher, input, options);
  }

  /**
   * @param {unknown} input
   * @param {import('../types').BroadcastOptions} [options]
   */
  async broadcast(input, options = NO_OPTIONS) {
    if (this.#options.mode === 'remote') throw notRemotely('broadcast()');
    checkRunOptions(options);
    const name = taskNameOf(this.#options, options);
    const owner = this.#openOwner();
    if (!owner || !name) return new Promise(() => {});
    const { Broadcaster } = require('./broadcast');
    return (this.#broadcaster ??= new Broadcaster(owner)).broadcast(name, input, options);
  }

  ready() {
    return this.#ask('ready');
  }

  async reload() {
    if (this.#options.mode === 'remote') throw notRemotely('reload()');
    return this.#ask('reload');
  }

  /** @param {'ready' | 'reload'} what */
  async #ask(what) {
    await new Promise((resolve, reject) => this.#openOwner()?.ask(new Call(resolve, reject), what));
  }

  clearCache() {
    this.#owner?.addon.clearCache(this.#owner.handle);
  }

  /** @param {{force?: boolean}} [options] */
  async close(options = NO_OPTIONS) {
    if (typeof options !== 'object' || !options) throw new TypeError('options must be an object');
    const { force = false } = options;
    if (typeof force !== 'boolean') throw new TypeError('force argument must be a boolean');
    const owner = this.#owner;
    const isFirst = !this.#closed;
    const closed = this.#beginClosing();
    if (!owner) return closed;
    if (force) owner.addon.dropBacklog(owner.handle);
    if (isFirst && this.#options.closeTimeout <= LONGEST_DELAY) {
      const timer = setTimeout(() => {
        if (owner.pending > 0 && !owner.isDestroyed) {
          owner.emit('error', offloopError(Status.TIMEOUT, 'Close operation timed out'));
          this.destroy();
        }
      }, this.#options.closeTimeout).unref();
      closed.then(() => clearTimeout(timer));
    }
    // The engine stays open while calls run, so that a replaced worker still gets its replays.
    if (owner.pending === 0) owner.addon.closePool(owner.handle, false);
    return closed;
  }

  destroy() {
    const closed = this.#beginClosing();
    if (this.#owner) {
      this.#owner.isDestroyed = true;
      this.#owner.addon.closePool(this.#owner.handle, true);
    }
    return closed;
  }

  /** @returns {Promise<void>} */
  #beginClosing() {
    return (this.#closed ??= new Promise((resolve) => {
      if (this.#owner) this.#onClosed = resolve;
      else resolve();
    }));
  }

  #finishClosing() {
    this.#statistics.freeze();
    for (const member of this.#owner?.crew.members.values() ?? []) member.forget();
    this.#owner?.crew.members.clear();
    this.#onClosed?.();
    this.#owner?.emit('close');
  }

  [Symbol.dispose]() {
    this.close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  stats() {
    return this.#statistics.stats();
  }

  get histogram() {
    return this.#statistics.histogram;
  }

  get runTime() {
    return this.histogram.runTime;
  }

  get waitTime() {
    return this.histogram.waitTime;
  }

  get utilization() {
    return this.#statistics.timeRun() / (this.duration * this.maxThreads);
  }

  get duration() {
    return Number(process.hrtime.bigint() - this.#createdAt) / 1e6;
  }

  get options() {
    return this.#options;
  }

  get minThreads() {
    return this.#options.minThreads;
  }

  get maxThreads() {
    return this.#options.maxThreads;
  }

  get threads() {
    const members = this.#owner?.crew.members;
    return (this.#owner?.workerStats() ?? [])
      .filter(({ phase }) => phase !== 'leaving')
      .map(({ id, pid }) => members?.get(id)?.thread ?? { threadId: id, pid });
  }

  get idleThreads() {
    const workers = this.#owner?.workerStats() ?? [];
    return workers.filter(({ phase, held }) => phase === 'ready' && held === 0).length;
  }

  get queueSize() {
    return this.#owner?.addon.backlog(this.#owner.handle) ?? 0;
  }

  get completed() {
    return this.#owner?.settled ?? 0;
  }

  get needsDrain() {
    return this.#needsDrain;
  }

  static get isWorkerThread() {
    return context.isWorker;
  }

  static get workerData() {
    return context.workerData;
  }

  static get version() {
    return require('../../package.json').version;
  }

  static Pool = Pool;
  static Piscina = Pool;
  static move = move;
  static currentTask = currentTask;
  static onWorkerExit = onWorkerExit;
  static transferableSymbol = transferableSymbol;
  static valueSymbol = valueSymbol;
  static queueOptionsSymbol = Symbol.for('Piscina.queueOptions');
}

module.exports = { Pool };
