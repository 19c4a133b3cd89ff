// Reads primitives from a message. Nothing that it returns aliases the message.
'use strict';

const { Buffer } = require('node:buffer');
const { INLINE_LIMIT, Tag } = require('./format.js');

/**
 * Short strings are cut from a window of text, which saves a call into Node for each. A string that
 * is kept may keep its window alive, so the window is small.
 */
const WINDOW_BYTES = 512;
const NO_BYTES = Buffer.alloc(0);
const scratch = new DataView(new ArrayBuffer(8));

/** @param {string} fault */
function malformed(fault) {
  return new Error(`the bytes are not a value that this version of offloop can read: ${fault}`);
}

class Reader {
  /** @type {Buffer} */
  bytes = NO_BYTES;
  start = 0;
  position = 0;
  end = 0;
  latin1Window = '';
  latin1Start = 0;
  utf16Window = '';
  utf16Start = 0;

  /**
   * @param {Buffer} bytes
   * @param {number} start
   * @param {number} end
   */
  open(bytes, start, end) {
    this.bytes = bytes;
    this.start = this.position = this.latin1Start = this.utf16Start = start;
    this.end = end;
  }

  close() {
    this.bytes = NO_BYTES;
    this.latin1Window = this.utf16Window = '';
  }

  /**
   * Steps over `size` bytes and returns where they start.
   * @param {number} size
   */
  take(size) {
    const { position } = this;
    if (size > this.end - position) throw malformed('they end too soon');
    this.position = position + size;
    return position;
  }

  byte() {
    return this.bytes[this.take(1)];
  }

  count() {
    const first = this.byte();
    if (first < 0x80) return first;
    let count = first & 0x7f;
    for (let shift = 7; shift < 32; shift += 7) {
      const byte = this.byte();
      count |= (byte & 0x7f) << shift;
      if (byte < 0x80) return count >>> 0;
    }
    throw malformed('a count is too long');
  }

  /** @param {number} at */
  int32At(at) {
    const { bytes } = this;
    return bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
  }

  /** @param {number} at */
  floatAt(at) {
    scratch.setInt32(0, this.int32At(at), true);
    scratch.setInt32(4, this.int32At(at + 4), true);
    return scratch.getFloat64(0, true);
  }

  int32Array() {
    const length = this.count();
    const at = this.take(4 * length);
    const array = new Array(length);
    for (let i = 0; i < length; i++) array[i] = this.int32At(at + 4 * i);
    return array;
  }

  floatArray() {
    const length = this.count();
    const at = this.take(8 * length);
    const array = new Array(length);
    if (length < 32) {
      for (let i = 0; i < length; i++) array[i] = this.floatAt(at + 8 * i);
    } else {
      const view = new DataView(this.bytes.buffer, this.bytes.byteOffset + at, 8 * length);
      for (let i = 0; i < length; i++) array[i] = view.getFloat64(8 * i, true);
    }
    return array;
  }

  bigint() {
    const digits = this.string();
    return digits[0] === '-' ? -BigInt(`0x${digits.slice(1)}`) : BigInt(`0x${digits}`);
  }

  /** Reads a value that must be a string. */
  string() {
    const tag = this.byte();
    if (tag >= Tag.SHORT_LATIN1 && tag < Tag.SHORT_LATIN1 + INLINE_LIMIT) {
      return this.latin1(tag - Tag.SHORT_LATIN1);
    }
    if (tag === Tag.LATIN1) return this.latin1(this.count());
    if (tag === Tag.UTF16) return this.utf16();
    throw malformed('a string is missing');
  }

  /** @param {number} length */
  latin1(length) {
    const at = this.take(length);
    let offset = at - this.latin1Start;
    if (offset + length > this.latin1Window.length) {
      if (length > WINDOW_BYTES / 4) return this.bytes.toString('latin1', at, at + length);
      this.latin1Window = this.bytes.toString('latin1', at, Math.min(this.end, at + WINDOW_BYTES));
      this.latin1Start = at;
      offset = 0;
    }
    return this.latin1Window.slice(offset, offset + length);
  }

  utf16() {
    const length = this.count();
    this.take((this.position - this.start) & 1);
    const at = this.take(2 * length);
    let offset = (at - this.utf16Start) >> 1;
    if (offset + length > this.utf16Window.length) {
      if (length > WINDOW_BYTES / 4) return this.bytes.toString('utf16le', at, at + 2 * length);
      this.utf16Window = this.bytes.toString('utf16le', at, Math.min(this.end, at + WINDOW_BYTES));
      this.utf16Start = at;
      offset = 0;
    }
    return this.utf16Window.slice(offset, offset + length);
  }

  /** A view of the message, for the caller to copy. */
  blob() {
    const size = this.count();
    return new Uint8Array(this.bytes.buffer, this.bytes.byteOffset + this.take(size), size);
  }
}

module.exports = { Reader, malformed };
