// Writes primitives into a buffer that grows.
'use strict';

const { Buffer } = require('node:buffer');
const { INLINE_LIMIT, MAX_SIZE, Tag } = require('./format.js');

const FIRST_CAPACITY = 16 * 1024;
/** Room for a tag and the fixed-size fields that follow it. */
const HEADER_ROOM = 32;
/** Up to this length, a loop copies a string faster than a call into Node does. */
const LOOP_LENGTH = 32;
/**
 * Strings are joined into segments, because one call into Node costs more than copying a line. A
 * decoded string may keep its segment alive, so segments are small.
 */
const SEGMENT_LENGTH = 1024;
const BEYOND_LATIN1 = /[\u0100-\uffff]/;

/** @param {string} limit */
function tooBig(limit) {
  const message = `the value is too big to send: it has more than ${limit}`;
  return Object.assign(new RangeError(message), { code: 'ERR_OFFLOOP_TOO_BIG' });
}

/** @param {number} number */
function isInt32(number) {
  return (number | 0) === number && (number !== 0 || 1 / number > 0);
}

class Writer {
  bytes = Buffer.allocUnsafeSlow(FIRST_CAPACITY);
  view = new DataView(this.bytes.buffer);
  capacity = FIRST_CAPACITY;
  position = 0;
  /** @type {string[]} */
  segments = [];
  openSegment = '';

  /** @param {number} capacity */
  resize(capacity) {
    const bytes = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(bytes, 0, 0, this.position);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.capacity = capacity;
  }

  /** Gives back the memory that a large message took. */
  shrink() {
    this.position = 0;
    this.resize(FIRST_CAPACITY);
  }

  /** @param {number} size */
  reserve(size) {
    if (size > this.capacity - this.position) this.grow(this.position + size);
  }

  /** @param {number} needed */
  grow(needed) {
    if (needed > MAX_SIZE) throw tooBig('1 GiB of data');
    this.resize(Math.min(MAX_SIZE, Math.max(2 * this.capacity, needed + FIRST_CAPACITY)));
  }

  /**
   * Starts a value, and makes room for the bytes and counts of its header.
   * @param {number} tag
   */
  tag(tag) {
    this.reserve(HEADER_ROOM);
    this.bytes[this.position++] = tag;
  }

  /** @param {number} count an unsigned 32-bit integer */
  count(count) {
    for (; count > 0x7f; count >>>= 7) this.bytes[this.position++] = (count & 0x7f) | 0x80;
    this.bytes[this.position++] = count;
  }

  /** @param {number} number */
  float(number) {
    // NaN has many bit patterns, and equal values must give equal bytes.
    if (Number.isNaN(number)) this.view.setBigUint64(this.position, 0x7ff8000000000000n, true);
    else this.view.setFloat64(this.position, number, true);
    this.position += 8;
  }

  /** @param {number} number */
  number(number) {
    if (!isInt32(number)) {
      this.tag(Tag.FLOAT64);
      this.float(number);
    } else if (number >= 0 && number < INLINE_LIMIT) {
      this.tag(Tag.SMALL_INTEGER + number);
    } else {
      this.tag(Tag.INT32);
      this.view.setInt32(this.position, number, true);
      this.position += 4;
    }
  }

  /**
   * Writes an array without tags for its elements, or returns false if one is not a number.
   * @param {any[]} array
   */
  numbers(array) {
    const { length } = array;
    let integers = true;
    for (let i = 0; i < length; i++) {
      const element = array[i];
      if (typeof element !== 'number') return false;
      integers &&= isInt32(element);
    }
    this.tag(integers ? Tag.INT32_ARRAY : Tag.FLOAT64_ARRAY);
    this.count(length);
    this.reserve(length * (integers ? 4 : 8));
    if (integers) {
      const { view, position } = this;
      for (let i = 0; i < length; i++) view.setInt32(position + 4 * i, array[i], true);
      this.position += 4 * length;
    } else {
      for (let i = 0; i < length; i++) this.float(array[i]);
    }
    return true;
  }

  /** @param {bigint} bigint */
  bigint(bigint) {
    if (BigInt.asIntN(64, bigint) === bigint) {
      this.tag(Tag.INT64);
      this.view.setBigInt64(this.position, bigint, true);
      this.position += 8;
    } else {
      this.tag(Tag.BIGINT);
      this.string(bigint.toString(16));
    }
  }

  /** @param {string} string */
  string(string) {
    const { length } = string;
    if (length < INLINE_LIMIT) {
      this.tag(Tag.SHORT_STRING + length);
    } else {
      this.tag(Tag.STRING);
      this.count(length);
    }
    if (this.openSegment.length + length > SEGMENT_LENGTH && length > 0) this.closeSegment();
    this.openSegment += string;
  }

  closeSegment() {
    if (this.openSegment !== '') this.segments.push(this.openSegment);
    this.openSegment = '';
  }

  /** Ends a message with the characters of its strings. */
  text() {
    if (this.openSegment === '') return;
    const start = this.position;
    for (let i = 0; i < this.segments.length; i++) this.literal(this.segments[i]);
    this.literal(this.openSegment);
    this.reserve(4);
    this.view.setUint32(this.position, start, true);
    this.position += 4;
  }

  forgetText() {
    this.openSegment = '';
    if (this.segments.length > 0) this.segments = [];
  }

  /**
   * Writes a string's characters in place: as Latin-1 if they allow it, or else as UTF-16.
   * @param {string} string
   */
  literal(string) {
    const { length } = string;
    if (length <= LOOP_LENGTH && this.shortLatin1(string)) return;
    const wide = BEYOND_LATIN1.test(string);
    const size = wide ? 2 * length : length;
    this.reserve(HEADER_ROOM + size);
    this.count(2 * length + Number(wide));
    if (wide && this.position & 1) this.bytes[this.position++] = 0;
    this.position += this.bytes.write(string, this.position, size, wide ? 'utf16le' : 'latin1');
  }

  /** @param {string} string */
  shortLatin1(string) {
    const { length } = string;
    this.reserve(1 + LOOP_LENGTH);
    const { bytes } = this;
    let { position } = this;
    bytes[position++] = 2 * length;
    for (let i = 0; i < length; i++) {
      const unit = string.charCodeAt(i);
      if (unit > 0xff) return false;
      bytes[position++] = unit;
    }
    this.position = position;
    return true;
  }

  /** @param {Uint8Array} bytes */
  blob(bytes) {
    this.count(bytes.length);
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.position);
    this.position += bytes.length;
  }
}

module.exports = { Writer, tooBig };
