// The worker of mode 'loop', which lives on its owner's own loop.
'use strict';

const { context } = require('../lib/context');
const { Runner } = require('./runner');

/**
 * @param {bigint} ticket
 * @param {import('node:worker_threads').MessagePort} port
 * @param {import('../types').FilledOptions} options
 * @param {number} id the worker's, which is 1 unless it replaces another
 * @param {() => void} onExit
 */
function startOnLoop(ticket, port, options, id, onExit) {
  const runner = new Runner({
    ticket,
    port,
    sharesLoop: true,
    module: options.module,
    loadsAfresh: id > 1,
    onLeft() {
      runner.detach();
      onExit();
    },
  });
  // The engine is in the middle of starting this worker, so the module's code must wait.
  setImmediate(() => {
    if (!context.isWorker) {
      context.exitHooks = runner.exitHooks;
      context.workerData = options.workerData;
    }
    runner.load();
  });
  return runner;
}

module.exports = { startOnLoop };
