// Reads primitives from a message. Nothing that it returns aliases the message.
'use strict';

const { Buffer } = require('node:buffer');
const { INLINE_LIMIT, Tag } = require('./format.js');

const NO_BYTES = Buffer.alloc(0);
const NO_VIEW = new DataView(NO_BYTES.buffer);
/** A buffer up to this size stays open, since the next message is likely to lie in it too. */
const KEPT_SIZE = 256 * 1024;

/** Strings come in so many forms that looking the method up on each is slow. */
const { slice } = String.prototype;

/** @param {string} fault */
function malformed(fault) {
  return new Error(`the bytes are not a value that this version of offloop can read: ${fault}`);
}

class Reader {
  /** @type {Buffer} */
  bytes = NO_BYTES;
  /** @type {DataView} */
  view = NO_VIEW;
  start = 0;
  position = 0;
  end = 0;
  /** Where the next segment of text starts, and where the last ends. Zero until one is needed. */
  textPosition = 0;
  textEnd = 0;
  segment = '';
  segmentLength = 0;
  segmentOffset = 0;

  /**
   * @param {Buffer} bytes
   * @param {number} start
   * @param {number} end
   */
  open(bytes, start, end) {
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    }
    this.start = this.position = start;
    this.textPosition = this.textEnd = this.segmentLength = this.segmentOffset = 0;
    this.end = end;
  }

  close() {
    this.segment = '';
    if (this.bytes.length <= KEPT_SIZE) return;
    this.bytes = NO_BYTES;
    this.view = NO_VIEW;
  }

  expectEnd() {
    const textIsRead =
      this.textPosition === this.textEnd && this.segmentOffset === this.segmentLength;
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
    return this.view.getUint8(this.take(1));
  }

  /**
   * Steps over the next two bytes if they are these.
   * @param {number} first
   * @param {number} second
   */
  skipPair(first, second) {
    const { view, position } = this;
    const isNext = position + 2 <= this.end && view.getUint16(position) === first * 256 + second;
    if (isNext) this.position += 2;
    return isNext;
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

  int32() {
    return this.view.getInt32(this.take(4), true);
  }

  float() {
    return this.view.getFloat64(this.take(8), true);
  }

  int32Array() {
    const length = this.count();
    const at = this.take(4 * length);
    const { view } = this;
    const array = new Array(length);
    for (let i = 0; i < length; i++) array[i] = view.getInt32(at + 4 * i, true);
    return array;
  }

  floatArray() {
    const length = this.count();
    const at = this.take(8 * length);
    const { view } = this;
    const array = new Array(length);
    for (let i = 0; i < length; i++) array[i] = view.getFloat64(at + 8 * i, true);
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
    if (length > this.segmentLength - this.segmentOffset) this.nextSegment(length);
    return slice.call(this.segment, this.segmentOffset, (this.segmentOffset += length));
  }

  /** @param {number} needed */
  nextSegment(needed) {
    if (this.textEnd === 0) this.findText();
    const { position, end } = this;
    this.position = this.textPosition;
    this.end = this.textEnd;
    this.segment = this.literal();
    this.segmentLength = this.segment.length;
    this.segmentOffset = 0;
    this.textPosition = this.position;
    this.position = position;
    this.end = end;
    if (needed > this.segmentLength) throw malformed('a string runs past its segment');
  }

  findText() {
    this.textEnd = this.end - 4;
    if (this.textEnd < this.position) throw malformed('the text is missing');
    this.end = this.textPosition = this.start + this.view.getInt32(this.textEnd, true);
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
