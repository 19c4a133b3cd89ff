// ArrayBuffers and their views: the facts that JavaScript does not hand over directly.
/// <reference lib="es2024.arraybuffer" />
'use strict';

const { Buffer } = require('node:buffer');
const { VIEW_TYPES } = require('./format.js');

const BUFFER = VIEW_TYPES.indexOf('Buffer');

const typeByName = new Map(VIEW_TYPES.map((name, type) => [name, type]));
/** @type {any[]} Float16Array is missing before Node 24. */
const constructors = VIEW_TYPES.map((name) => Reflect.get(globalThis, name));
const typedArrayName = /** @type {(this: unknown) => string | undefined} */ (
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)
    ?.get
);

/**
 * @param {ArrayBufferView} view
 * @returns {number | undefined} an index of VIEW_TYPES
 */
function viewType(view) {
  return view instanceof Buffer ? BUFFER : typeByName.get(typedArrayName.call(view) ?? 'DataView');
}

/** @param {ArrayBufferLike} buffer */
function isDetached(buffer) {
  if (buffer.byteLength > 0) return false;
  try {
    new Uint8Array(buffer);
    return false;
  } catch {
    return true;
  }
}

/**
 * How a view relates to its resizable buffer. Only resizing shows it, so a copy is resized.
 * @param {ArrayBufferView} view
 * @returns {'fixed' | 'tracking' | 'outside'}
 */
function probeResizable(view) {
  /** @type {any} */
  let copy;
  try {
    copy = structuredClone(view);
  } catch {
    return 'outside';
  }
  const { buffer, byteOffset, byteLength, BYTES_PER_ELEMENT: step = 1 } = copy;
  const longer = byteLength + step;
  const length = byteOffset + longer <= buffer.maxByteLength ? longer : byteLength - step;
  if (length < 0) return 'fixed';
  buffer.resize(byteOffset + length);
  try {
    // A fixed view that no longer fits is empty, or throws, and cannot be cloned.
    return structuredClone(copy).byteLength === length ? 'tracking' : 'fixed';
  } catch {
    return 'fixed';
  }
}

/**
 * @param {number} type
 * @param {ArrayBufferLike} buffer
 * @param {number} offset
 * @param {number} [size] in bytes; without it the view follows the buffer's length
 * @returns {ArrayBufferView}
 */
function makeView(type, buffer, offset, size) {
  if (type === BUFFER) return Buffer.from(buffer, offset, size);
  const View = constructors[type];
  if (!View)
    throw new TypeError(`Node ${process.version} has no ${VIEW_TYPES[type] ?? 'such view'}`);
  return new View(buffer, offset, size && size / (View.BYTES_PER_ELEMENT ?? 1));
}

/** V8 keeps a typed array of this size in its own heap, and makes its buffer only when asked for it. */
const TINY = 64;
const tiny = Buffer.alloc(TINY);
/** @type {any[]} By type. */
const tinyViews = constructors.map((View, type) =>
  View?.BYTES_PER_ELEMENT || type === BUFFER ? makeView(type, tiny.buffer, 0, TINY) : undefined,
);
const { slice } = Uint8Array.prototype;

/**
 * @param {number} type
 * @param {number} size in bytes
 */
function isTiny(type, size) {
  return (
    size <= TINY && tinyViews[type] !== undefined && size % tinyViews[type].BYTES_PER_ELEMENT === 0
  );
}

/**
 * A view of a copy of some bytes, several times faster than one made over a new ArrayBuffer.
 * @param {number} type
 * @param {DataView} from
 * @param {number} at
 * @param {number} size for which `isTiny` holds
 * @returns {ArrayBufferView}
 */
function makeTinyView(type, from, at, size) {
  for (let i = 0; i < size; i++) tiny[i] = from.getUint8(at + i);
  return slice.call(tinyViews[type], 0, size / tinyViews[type].BYTES_PER_ELEMENT);
}

module.exports = { BUFFER, isDetached, isTiny, makeTinyView, makeView, probeResizable, viewType };
