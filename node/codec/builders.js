// The decoder's cache of shapes, keyed by their bytes. A shape that comes often is compiled.
'use strict';

const { compileBuild } = require('./compile.js');
const { MAX_SHAPE_BYTES } = require('./format.js');
const { malformed } = require('./reader.js');

/** @typedef {import('./reader.js').Reader} Reader */

const SLOT_BITS = 10;
const USES_BEFORE_COMPILING = 100;

class Builder {
  uses = 0;
  /** @type {import('./compile.js').Build | undefined} */
  build = undefined;

  /**
   * @param {string[]} keys
   * @param {number[]} words the shape's bytes, four to a number
   */
  constructor(keys, words) {
    this.keys = keys;
    this.words = words;
    /** Assigning to an inherited name, such as `__proto__`, would not make an own property. */
    this.assignable = !keys.some((key) => key in Object.prototype);
  }

  countUse() {
    if (++this.uses === USES_BEFORE_COMPILING) this.build = compileBuild(this.keys);
  }
}

/** @type {(Builder | undefined)[]} */
const cache = new Array(1 << SLOT_BITS).fill(undefined);
/** The shape being looked up. */
const words = new Int32Array(MAX_SHAPE_BYTES / 4 + 1);

/**
 * @param {Reader} reader
 * @param {number} end
 */
function readKeys(reader, end) {
  const keys = [];
  while (reader.position < end) keys.push(reader.literal());
  if (reader.position !== end) throw malformed('a key runs past its shape');
  return keys;
}

/**
 * @param {number[]} known
 * @param {number} count
 */
function matchesWords(known, count) {
  if (known.length !== count) return false;
  for (let i = 0; i < count; i++) if (known[i] !== words[i]) return false;
  return true;
}

/**
 * Reads a shape that is spelled out.
 * @param {Reader} reader
 */
function readShape(reader) {
  const size = reader.int32() >>> 0;
  const start = reader.take(size);
  const end = start + size;
  if (size > MAX_SHAPE_BYTES) {
    reader.position = start;
    return new Builder(readKeys(reader, end), []);
  }

  // UTF-16 is padded to an even offset, so the same bytes at an odd one are other keys.
  let last = (size & 3) | (((start - reader.start) & 1) << 2);
  const { view } = reader;
  let count = 0;
  let hash = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    hash = Math.imul(hash ^ (words[count++] = view.getInt32(at, true)), 0x9e3779b1);
  }
  for (let shift = 8; at < end; shift += 8) last |= view.getUint8(at++) << shift;
  words[count++] = last;
  const slot = Math.imul(hash ^ last, 0x9e3779b1) >>> (32 - SLOT_BITS);

  // Two slots, so that two shapes with one hash do not push each other out in every message.
  const first = cache[slot];
  if (first !== undefined && matchesWords(first.words, count)) return first;
  const second = cache[slot ^ 1];
  if (second !== undefined && matchesWords(second.words, count)) return second;

  const copy = new Array(count);
  for (let i = 0; i < count; i++) copy[i] = words[i];
  reader.position = start;
  const builder = new Builder(readKeys(reader, end), copy);
  if (first !== undefined) cache[slot ^ 1] = first;
  cache[slot] = builder;
  return builder;
}

module.exports = { Builder, readShape };
