// The class that programs use. node/types.d.ts documents each member.
'use strict';

const { EventEmitterAsyncResource } = require('node:events');
const { Call, checkRunOptions } = require('./call');
const { context, currentCall, currentTask, onWorkerExit } = require('./context');
const { Status, closedError, offloopError } = require('./errors');
const { FILE_SEPARATOR, pathOf, wouldRecurse } = require('./files');
const { PERCENTS, summarize } = require('./histogram');
const { fillOptions } = require('./options');
const { isNative } = require('./settings');
const { move, transferableSymbol, valueSymbol } = require('./transfer');

/** @typedef {import('../types').RunOptions} RunOptions */

const NO_OPTIONS = Object.freeze({});
const LONGEST_DELAY = 2 ** 31 - 1;
const MOST_REMEMBERED_FILES = 1000;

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
  /** @type {Promise<void> | undefined} */
  #closed;
  /** @type {(() => void) | undefined} */
  #onClosed;
  /** @type {{stats: import('../types').Stats, times: any[]} | undefined} */
  #last;
  /** @type {Map<string, string>} */
  #paths = new Map();
  /** @type {import('./broadcast').Broadcaster | undefined} */
  #broadcaster;
  /** @type {object | undefined} */
  #tasks;

  /** @param {import('../types').Options} [options] */
  constructor(options = {}) {
    super({ name: 'Piscina' });
    const filled = (this.#options = fillOptions(options));
    this.#capacity = filled.maxThreads * filled.concurrentTasksPerWorker;
    if (filled.filename && wouldRecurse(filled.filename)) return;
    const { Owner } = require('./owner');
    const owner = (this.#owner = new Owner(filled, {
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
   */
  #start(call, input, options) {
    try {
      if (options !== NO_OPTIONS) checkRunOptions(options);
      call.name = this.#nameOf(options);
      const owner = this.#openOwner();
      if (!owner || !call.name) return;
      owner.submit(call, input, options);
      this.#wasBusy = true;
      if (!this.#needsDrain && owner.pending >= this.#capacity) this.#announceDrain(true);
    } catch (error) {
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

  /**
   * The engine's name for a call's task, or '' if the call would recurse.
   * @param {RunOptions} options
   */
  #nameOf({ name: given, filename }) {
    const own = this.#options;
    const name = given ?? own.name;
    if (name === '' || name.includes(FILE_SEPARATOR) || name.includes('\0')) {
      throw offloopError(Status.NO_TASK, `${JSON.stringify(name)} cannot be the name of a task`);
    }
    if (filename == null) {
      if (own.filename || own.module) return name;
      throw new Error('filename must be provided to run() or in options object');
    }
    const path = this.#pathOf(filename);
    if (path === own.filename) return name;
    if (isNative(own) || isNative({ ...own, filename: path })) {
      throw new TypeError('a C module needs a pool of its own, with it as options.filename');
    }
    return wouldRecurse(path) ? '' : name + FILE_SEPARATOR + path;
  }

  /** @param {string | URL} filename */
  #pathOf(filename) {
    const text = String(filename);
    let path = this.#paths.get(text);
    if (path) return path;
    if (this.#paths.size >= MOST_REMEMBERED_FILES) this.#paths.clear();
    path = pathOf(filename);
    // What a relative one means changes with the working directory.
    if (/^(\/|file:)/.test(text)) this.#paths.set(text, path);
    return path;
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
    start: (call, input, options) => this.#start(call, input, options),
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
    const window = Math.min(this.#capacity + this.#options.maxQueue, 16 * this.#capacity, 4096);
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
    checkRunOptions(options);
    const name = this.#nameOf(options);
    const owner = this.#openOwner();
    if (!owner || !name) return new Promise(() => {});
    const { Broadcaster } = require('./broadcast');
    return (this.#broadcaster ??= new Broadcaster(owner)).broadcast(name, input, options);
  }

  ready() {
    return this.#ask('ready');
  }

  reload() {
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
    this.#last = { stats: this.stats(), times: [this.#times(false), this.#times(true)] };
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

  /** @returns {import('../types').Stats} */
  stats() {
    const owner = this.#owner;
    return (
      this.#last?.stats ??
      /** @type {import('../types').Stats} */ ({
        ...owner?.addon.stats(owner.handle),
        tasks: (owner?.addon.tasks(owner.handle) ?? []).map((task) => {
          const [name, filename = this.#options.filename] = task.name.split(FILE_SEPARATOR);
          return { ...task, name, filename };
        }),
        workers: owner?.workerStats() ?? [],
      })
    );
  }

  /**
   * @param {boolean} ofRuns
   * @returns {import('./addon-types').Times | undefined}
   */
  #times(ofRuns) {
    const owner = this.#owner;
    return owner?.addon.times(owner.handle, ofRuns, PERCENTS) ?? this.#last?.times[Number(ofRuns)];
  }

  get runTime() {
    return this.#options.recordTiming ? summarize(this.#times(true)) : undefined;
  }

  get waitTime() {
    return this.#options.recordTiming ? summarize(this.#times(false)) : undefined;
  }

  get histogram() {
    const pool = this;
    const owner = this.#owner;
    return {
      get runTime() {
        return pool.runTime;
      },
      get waitTime() {
        return pool.waitTime;
      },
      resetRunTime: () => owner?.addon.resetTimes(owner.handle, true),
      resetWaitTime: () => owner?.addon.resetTimes(owner.handle, false),
    };
  }

  get utilization() {
    const times = this.#options.recordTiming ? this.#times(true) : undefined;
    return times ? (times.mean * times.count) / (this.duration * this.maxThreads) : 0;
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
