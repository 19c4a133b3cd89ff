// What is different for a module that the offloop command runs.
'use strict';

const { realpathSync } = require('node:fs');
const { inspect } = require('node:util');
const { findFile } = require('../lib/files');
const { readSnapshot, takeSnapshot, withSnapshot } = require('./snapshot');

/** @param {import('./modules').Task} task */
const isCallable = ({ handler }) => !/^class\b/.test(Function.prototype.toString.call(handler));

/**
 * Loads the code that the first worker of this generation loaded, and returns its tasks.
 * @param {import('./modules').Modules} modules
 * @param {{filename: string | null, snapshots?: number[]}} setup
 * @param {number} generation
 */
async function loadServed(modules, { filename, snapshots = [] }, generation) {
  const known = readSnapshot(snapshots, generation);
  const found = known ? undefined : findFile(String(filename));
  const entry = known?.entry ?? (found && realpathSync(found)) ?? String(filename);
  const load = () => modules.load('default', entry);
  const tasks = (await (known ? withSnapshot(known, load) : load())).filter(isCallable);
  if (tasks.length === 0) throw new Error('it exports no function; export each task by its name');
  if (!known) takeSnapshot(snapshots, generation, entry);
  return tasks;
}

/**
 * An error may quote a client's input, so it stays on one line, free of terminal controls.
 * @param {unknown} error
 */
function logLineFor(error) {
  const escape = (/** @type {string} */ control) =>
    `\\x${control.charCodeAt(0).toString(16).padStart(2, '0')}`;
  return `offloop: uncaught error in a worker: ${inspect(error).replace(/\p{Cc}/gu, escape)}`;
}

module.exports = { loadServed, logLineFor };
