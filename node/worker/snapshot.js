// Keeps all workers of one generation on the same code, though its files may change under them.
// The first worker to load writes the sources to one of two files that the server holds: one is for
// the code in use, and the other for a reload.
'use strict';

const { fstatSync, ftruncateSync, readFileSync, readSync, writeSync } = require('node:fs');
const Module = require('node:module');
const { dirname } = require('node:path');
const { fileURLToPath, pathToFileURL } = require('node:url');

/** @typedef {{generation: number, entry: string, sources: [path: string, text: string][]}} Snapshot */

const PACKAGE = `${dirname(__dirname)}/`;

const ESM_HOOKS = `
  let sources;
  export const initialize = (data) => void (sources = new Map(data));
  export async function load(url, context, next) {
    const loaded = await next(url, context);
    return sources.has(url) ? { ...loaded, source: sources.get(url) } : loaded;
  }`;

/** @param {string} path */
function textOf(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

/**
 * All workers share the descriptor, so reads and writes here name their position.
 * @param {number} file
 * @returns {Snapshot | undefined} nothing while it is empty or half written
 */
function parse(file) {
  try {
    const bytes = Buffer.alloc(fstatSync(file).size);
    return JSON.parse(bytes.toString('utf8', 0, readSync(file, bytes, 0, bytes.length, 0)));
  } catch {
    return undefined;
  }
}

/**
 * @param {number[]} files
 * @param {number} generation
 */
function readSnapshot(files, generation) {
  return files.map(parse).find((snapshot) => snapshot?.generation === generation);
}

/** Only the debugger knows which ES modules a thread has loaded. */
function loadedFiles() {
  const paths = new Set(Object.keys(require.cache));
  if (!process.features.inspector) return paths;
  const session = new (require('node:inspector').Session)();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params: { url } }) => {
    if (url.startsWith('file:')) paths.add(fileURLToPath(url));
  });
  session.post('Debugger.enable');
  session.disconnect();
  return paths;
}

/**
 * @param {number[]} files
 * @param {number} generation
 * @param {string} entry
 */
function takeSnapshot(files, generation, entry) {
  const sources = [...loadedFiles().add(entry)]
    .filter((path) => !path.startsWith(PACKAGE) && !/\/node_modules\/|\.node$/.test(path))
    .map((path) => [path, textOf(path)])
    .filter(([, text]) => text !== undefined);
  const held = files.map((file) => parse(file)?.generation ?? 0);
  if (Math.max(...held) >= generation) return;
  const oldest = files[held.indexOf(Math.min(...held))];
  const bytes = Buffer.from(JSON.stringify({ generation, entry, sources }));
  ftruncateSync(oldest);
  for (let at = 0; at < bytes.length;) at += writeSync(oldest, bytes, at, bytes.length - at, at);
}

/**
 * Runs `load` with the snapshot's text in place of each file that has changed since.
 * @template T
 * @param {Snapshot} snapshot
 * @param {() => Promise<T>} load
 */
function withSnapshot({ sources }, load) {
  const changed = new Map(sources.filter(([path, text]) => textOf(path) !== text));
  if (changed.size === 0) return load();
  const data = [...changed].map(([path, text]) => [pathToFileURL(path).href, text]);
  Module.register(`data:text/javascript,${encodeURIComponent(ESM_HOOKS)}`, { data });

  const prototype = /** @type {any} */ (Module.prototype);
  const [compile, loadJson] = [prototype._compile, require.extensions['.json']];
  /** @type {(this: unknown, text: string, path: string, ...rest: unknown[]) => unknown} */
  prototype._compile = function (text, path, ...rest) {
    return compile.call(this, changed.get(path) ?? text, path, ...rest);
  };
  require.extensions['.json'] = (module, path) => {
    const text = changed.get(path);
    if (text === undefined) loadJson(module, path);
    else module.exports = JSON.parse(text.replace(/^\ufeff/, ''));
  };
  return load();
}

module.exports = { readSnapshot, takeSnapshot, withSnapshot };
