// Values as payloads, for JavaScript on both sides: they arrive as structuredClone would give them.
// Numbers, long strings and binary data skip the codec, which saves a copy on each side.
'use strict';

const { codec } = require('./codec');
const { Field, Format } = require('./exchange');

/**
 * @typedef {import('./exchange').Exchange} Exchange
 * @typedef {import('./addon-types').Beside} Beside
 *
 * How values become payloads and back. `put` and `putThrown` describe the outgoing payload in the
 * exchange and return what crosses beside it, which must be handed to the addon at once.
 * @typedef {object} Conversion
 * @property {(exchange: Exchange, value: unknown) => Beside | null} put null if it needs a port
 * @property {(exchange: Exchange, thrown: unknown, status: number) => Beside} putThrown
 * @property {(exchange: Exchange, record: number, beside: any) => any} take
 */

const LONG_STRING = 128;
const LARGE_BINARY = 2048;
// V8 answers without a scan for a string that it stores with one byte a character.
const beyondLatin1 = /[^\0-\xff]/;

const typedArrays = [
  Uint8Array,
  Int8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
];
/** @type {Map<object, number>} */
const formatsByPrototype = new Map(
  typedArrays.map((type, index) => [type.prototype, Format.FIRST_TYPED_ARRAY + index]),
);

/** @param {any} buffer */
function isLargePlainBuffer(buffer) {
  return (
    Object.getPrototypeOf(buffer) === ArrayBuffer.prototype &&
    buffer.byteLength >= LARGE_BINARY &&
    !buffer.resizable
  );
}

/**
 * The format in which a view crosses as its bare bytes, if there is one.
 * @param {ArrayBufferView} view
 */
function formatOfView(view) {
  const prototype = Object.getPrototypeOf(view);
  if (prototype === Buffer.prototype) {
    // An empty one may be detached, which the codec reports.
    return view.byteLength > 0 && view.buffer instanceof ArrayBuffer ? Format.BUFFER : undefined;
  }
  const isWhole = view.byteLength >= LARGE_BINARY && view.byteLength === view.buffer.byteLength;
  return isWhole && isLargePlainBuffer(view.buffer) ? formatsByPrototype.get(prototype) : undefined;
}

/** @type {Conversion['put']} */
function put(exchange, value) {
  if (typeof value === 'number') {
    exchange.describeNumber(Format.NUMBER, value);
    return undefined;
  }
  if (typeof value === 'string') {
    if (value.length >= LONG_STRING) {
      if (beyondLatin1.test(value)) exchange.describe(Format.UTF16, 2 * value.length);
      else exchange.describe(Format.LATIN1, value.length);
      return value;
    }
  } else if (ArrayBuffer.isView(value)) {
    const format = formatOfView(value);
    if (format !== undefined) {
      exchange.describe(format, value.byteLength);
      return value;
    }
  } else if (value instanceof ArrayBuffer && isLargePlainBuffer(value)) {
    exchange.describe(Format.ARRAY_BUFFER, value.byteLength);
    return new Uint8Array(value);
  }
  const size = codec().encode(value);
  if (size === codec().NEEDS_PORT) return null;
  exchange.describe(Format.VALUE, size);
  return codec().output.bytes;
}

/** @type {Conversion['putThrown']} */
function putThrown(exchange, thrown) {
  exchange.describe(Format.VALUE, codec().encodeThrown(thrown));
  return codec().output.bytes;
}

/** @type {Conversion['take']} */
function take({ fields, bytes }, record, beside) {
  const format = fields[record + Field.FORMAT];
  const place = fields[record + Field.PLACE];
  if (format === Format.NUMBER || format === Format.POSTED) return place;
  if (format === Format.VALUE) {
    const size = fields[record + Field.SIZE] | 0;
    if (place < 0) return codec().decode(beside, 0, size);
    return codec().decode(bytes, place | 0, (place | 0) + size);
  }
  return format < Format.BUFFER ? beside : binaryOf(format, beside);
}

/**
 * @param {number} format BUFFER or above
 * @param {Buffer<ArrayBuffer>} bytes that fill their ArrayBuffer
 */
function binaryOf(format, bytes) {
  if (format === Format.BUFFER) return bytes;
  if (format === Format.ARRAY_BUFFER) return bytes.buffer;
  return new typedArrays[format - Format.FIRST_TYPED_ARRAY](bytes.buffer);
}

/**
 * A value's bytes, to keep.
 * @param {unknown} value
 * @param {string} what names the value in the error, if it has no bytes
 */
function bytesOf(value, what) {
  const size = codec().encode(value);
  if (size !== codec().NEEDS_PORT) return Buffer.from(codec().output.bytes.subarray(0, size));
  throw new TypeError(`${what} cannot hold ${codec().output.obstacle}`);
}

/** @type {Conversion} */
const clonedValues = { put, putThrown, take };

module.exports = { binaryOf, bytesOf, clonedValues };
