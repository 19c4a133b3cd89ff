// Keeps all workers of one generation on the same code, though its files may change under them.
//
// The owner holds two files that every worker can append to: one for the code in use, and one for a
// reload. A worker that has loaded a task file adds a line with its sources, and the first line for
// that file counts.
'use strict';

const { fstatSync, ftruncateSync, readSync, writeSync } = require('node:fs');
const { isModuleNamespaceObject } = require('node:util').types;
const { findFile } = require('../shared/files');
const { Sources, textOf } = require('./sources');

/**
 * @typedef {'import' | 'require'} Way by which the overrides reach a file and all that it loads
 *
 * @typedef {object} Entry
 * @property {string} path as the pool or the call names it
 * @property {string} file where that led
 * @property {Way} way
 * @property {[path: string, text: string][]} texts
 */

/**
 * All workers share the descriptor, so each read names its position.
 * @param {number} file
 * @param {number} start
 */
function readFrom(file, start, size = Math.max(fstatSync(file).size - start, 0)) {
  const bytes = Buffer.allocUnsafe(size);
  return bytes.subarray(0, size && readSync(file, bytes, 0, size, start));
}

/** @param {number} file */
const generationIn = (file) => parseInt(String(readFrom(file, 0, 24))) || 0;

/** @param {[path: string, text: string]} source */
const hasChanged = ([path, text]) => textOf(path) !== text;

/** A file changed while this worker read it, so it may hold any code. Its replacement will not. */
const startOver = () => process.exit(1);

class Snapshot {
  #files;
  #generations;
  /** @type {Map<string, Entry>} By path. */
  #entries = new Map();
  #bytesRead = 0;

  /**
   * @param {number[]} files
   * @param {() => {own: number, inUse: number}} generations
   */
  constructor(files, generations) {
    this.#files = files;
    this.#generations = generations;
  }

  /** @param {string} path */
  #find(path) {
    const { own } = this.#generations();
    const file = this.#files.find((each) => generationIn(each) === own);
    if (file === undefined) return this.#entries.get(path);
    const bytes = readFrom(file, this.#bytesRead);
    const end = bytes.lastIndexOf('\n') + 1;
    this.#bytesRead += end;
    for (const line of bytes.toString('utf8', 0, end).split('\n')) {
      // A worker may have been killed in the middle of its line.
      if (!line.startsWith(`${own} `) || !line.endsWith('\t')) continue;
      const entry = JSON.parse(line.slice(line.indexOf(' ')));
      if (!this.#entries.has(entry.path)) this.#entries.set(entry.path, entry);
    }
    return this.#entries.get(path);
  }

  /** @param {Entry} entry */
  #append(entry) {
    const { own, inUse } = this.#generations();
    const line = `\n${own} ${JSON.stringify(entry)}\t\n`;
    const held = this.#files.map(generationIn);
    let index = held.indexOf(own);
    if (index < 0) index = held.findIndex((other) => other < own && other !== inUse);
    if (index < 0) return;
    if (held[index] !== own && held[index] !== 0) ftruncateSync(this.#files[index]);
    writeSync(this.#files[index], line);
  }

  /**
   * @template T
   * @param {string} path
   * @param {(file: string, way?: Way) => Promise<T>} load what it rejects is not kept
   */
  async load(path, load) {
    const known = this.#find(path);
    if (!known) return this.#loadFirst(path, load);
    const changed = new Set(known.texts.filter(hasChanged));
    const result = await (changed.size === 0
      ? load(known.file)
      : require('./overrides').withOverrides([...changed], () => load(known.file, known.way)));
    if (known.texts.some((source) => !changed.has(source) && hasChanged(source))) startOver();
    return result;
  }

  /**
   * @template T
   * @param {string} path
   * @param {(file: string, way?: Way) => Promise<T>} load
   */
  async #loadFirst(path, load) {
    const file = findFile(path) ?? path;
    const sources = new Sources(file);
    const result = await load(file);
    if ([...sources.texts].some(hasChanged)) startOver();
    sources.complete();
    const isEsm = !require.cache[file] || isModuleNamespaceObject(require.cache[file].exports);
    const way = isEsm ? 'import' : 'require';
    if (!this.#find(path)) this.#append({ path, file, way, texts: [...sources.texts] });
    const first = this.#find(path);
    const differs = first?.texts.some(([each, text]) => (sources.texts.get(each) ?? text) !== text);
    if (first && (differs || first.file !== file)) startOver();
    return result;
  }
}

module.exports = { Snapshot };
