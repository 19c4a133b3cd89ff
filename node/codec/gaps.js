// Long strings and large binary data are left out of the writer's buffer, so that they can be copied
// straight to where the message goes. Each leaves a gap of its size.
'use strict';

const { isNativeError, isRegExp } = require('node:util').types;

const WORTH_A_GAP = 16 * 1024;
/** Looking for one getter takes about as long as copying this many bytes. */
const BYTES_PER_LOOK = 1024;

/** @type {(this: object, key: string) => unknown} */
const getterOf = Reflect.get(Object.prototype, '__lookupGetter__');

/** @typedef {any[]} GapList The offset, size and content of each gap, in order. */

/**
 * A string is UTF-16 if it takes more bytes than it has characters, and otherwise Latin-1.
 * @param {Buffer} bytes
 * @param {number} at
 * @param {number} size
 * @param {string | Uint8Array} content
 */
function copyContent(bytes, at, size, content) {
  if (typeof content !== 'string') bytes.set(content, at);
  else bytes.write(content, at, size, size > content.length ? 'utf16le' : 'latin1');
}

/**
 * @param {Buffer} bytes
 * @param {GapList | undefined} gaps
 */
function fillGaps(bytes, gaps) {
  for (let i = 0; gaps && i < gaps.length; i += 3)
    copyContent(bytes, gaps[i], gaps[i + 1], gaps[i + 2]);
}

class Gaps {
  /** @type {GapList} */
  list = [];
  /** How many more properties are worth examining to keep them open. */
  looksLeft = 0;

  /**
   * @param {number} at
   * @param {number} size
   * @param {string | Uint8Array} content
   */
  leave(at, size, content) {
    this.list.push(at, size, content);
    this.looksLeft += (size / BYTES_PER_LOOK) | 0;
  }

  /** @returns {GapList | undefined} */
  take() {
    const { list } = this;
    if (list.length === 0) return undefined;
    this.list = [];
    this.looksLeft = 0;
    return list;
  }

  /** @param {Buffer} bytes */
  fill(bytes) {
    fillGaps(bytes, this.take());
  }

  /**
   * Fills them if reading `object` may run the program's code, which could change their content.
   * @param {Buffer} bytes
   * @param {object} object
   */
  guard(bytes, object) {
    const isLong = Array.isArray(object) && object.length > this.looksLeft;
    if (isLong || isNativeError(object) || isRegExp(object)) return this.fill(bytes);
    const keys = Object.getOwnPropertyNames(object);
    this.looksLeft -= 1 + keys.length;
    if (this.looksLeft < 0 || keys.some((key) => getterOf.call(object, key))) this.fill(bytes);
  }
}

module.exports = { Gaps, WORTH_A_GAP, copyContent, fillGaps };
