// Reads primitives from a message. Nothing that it returns aliases the message.
'use strict';

const { Buffer } = require('node:buffer');
const { INLINE_LIMIT, Tag } = require('./format.js');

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
  /** Where the next segment of text starts, and where the last ends. Zero until one is needed. */
  textPosition = 0;
  textEnd = 0;
  segment = '';
  segmentOffset = 0;

  /**
   * @param {Buffer} bytes
   * @param {number} start
   * @param {number} end
   */
  open(bytes, start, end) {
    this.bytes = bytes;
    this.start = this.position = start;
    this.textPosition = this.textEnd = this.segmentOffset = 0;
    this.end = end;
  }

  close() {
    this.bytes = NO_BYTES;
    this.segment = '';
  }

  expectEnd() {
    const textIsRead =
      this.textPosition === this.textEnd && this.segmentOffset === this.segment.length;
    if (this.position !== this.end || !textIsRead) throw malformed('more follow the value');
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
    if (tag === Tag.STRING) return this.characters(this.count());
    if (tag < Tag.SHORT_STRING || tag >= Tag.SHORT_STRING + INLINE_LIMIT) {
      throw malformed('a string is missing');
    }
    return this.characters(tag - Tag.SHORT_STRING);
  }

  /**
   * Takes the next characters of the message's text.
   * @param {number} length
   */
  characters(length) {
    if (length > this.segment.length - this.segmentOffset) this.nextSegment(length);
    return this.segment.slice(this.segmentOffset, (this.segmentOffset += length));
  }

  /** @param {number} needed */
  nextSegment(needed) {
    if (this.textEnd === 0) this.findText();
    const { position, end } = this;
    this.position = this.textPosition;
    this.end = this.textEnd;
    this.segment = this.literal();
    this.segmentOffset = 0;
    this.textPosition = this.position;
    this.position = position;
    this.end = end;
    if (needed > this.segment.length) throw malformed('a string runs past its segment');
  }

  findText() {
    this.textEnd = this.end - 4;
    this.end = this.textPosition = this.start + this.int32At(this.textEnd);
    if (this.end < this.position || this.end > this.textEnd) throw malformed('the text is missing');
  }

  literal() {
    const header = this.count();
    const wide = header & 1;
    this.take((this.position - this.start) & wide);
    const at = this.take(wide ? header - 1 : header >>> 1);
    return this.bytes.toString(wide ? 'utf16le' : 'latin1', at, this.position);
  }

  /** A view of the message, for the caller to copy. */
  blob() {
    const size = this.count();
    return new Uint8Array(this.bytes.buffer, this.bytes.byteOffset + this.take(size), size);
  }
}

module.exports = { Reader, malformed };
