// Builds a value from a message. It runs no user code, so one decoder serves a whole thread.
'use strict';

const { isAnyArrayBuffer } = require('node:util').types;
const { readShape } = require('./builders.js');
const { blankError } = require('./errors.js');
const { DEFER_DEPTH, ERROR_TYPES, Tag } = require('./format.js');
const { familiar, keysAfter } = require('./keys.js');
const { Reader, malformed } = require('./reader.js');
const { isTiny, makeTinyView, makeView } = require('./views.js');

/** @typedef {import('./builders.js').Builder} Builder */

/** @type {readonly unknown[]} */
const NO_ATTACHMENTS = [];
/** In `objects`, the buffer of the tiny view before it, which may never have to be made. */
const UNMADE_BUFFER = {};

/**
 * @param {object} object
 * @param {string} key
 * @param {unknown} value
 * @param {boolean} enumerable
 */
function define(object, key, value, enumerable) {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}

class Decoder extends Reader {
  /** @type {unknown[]} By number. */
  objects = [];
  /** @type {Builder[]} By number. */
  shapes = [];
  /** @type {[number, unknown, number | Builder][]} Containers at DEFER_DEPTH, still empty. */
  deferred = [];
  attachments = NO_ATTACHMENTS;
  depth = 0;
  /** Every element takes a byte, so a damaged length cannot claim more memory than this allows. */
  elementsLeft = 0;

  /**
   * @param {Buffer} bytes
   * @param {number} start
   * @param {number} end
   * @param {readonly unknown[]} attachments
   */
  message(bytes, start, end, attachments = NO_ATTACHMENTS) {
    this.open(bytes, start, end);
    this.attachments = attachments;
    this.depth = 0;
    this.elementsLeft = end - start;
    try {
      const value = this.value();
      for (let i = 0; i < this.deferred.length; i++) this.contents(...this.deferred[i]);
      this.expectEnd();
      return value;
    } catch (error) {
      // Damage can reach the constructors of a RegExp, a BigInt, a buffer or a view.
      throw error instanceof Error && error.name !== 'Error' ? malformed(error.message) : error;
    } finally {
      this.close();
      this.attachments = NO_ATTACHMENTS;
      if (this.objects.length > 0) this.objects = [];
      if (this.shapes.length > 0) this.shapes = [];
      if (this.deferred.length > 0) this.deferred = [];
    }
  }

  /** @returns {unknown} */
  value() {
    const tag = this.byte();
    if (tag < Tag.SHORT_STRING) return tag;
    if (tag < Tag.EARLY_SHAPE) return this.characters(tag - Tag.SHORT_STRING);
    if (tag < Tag.UNDEFINED) return this.record(this.shapes[tag - Tag.EARLY_SHAPE]);
    switch (tag) {
      case Tag.INT32:
        return this.int32();
      case Tag.FLOAT64:
        return this.float();
      case Tag.STRING:
        return this.characters(this.count());
      case Tag.TRUE:
        return true;
      case Tag.FALSE:
        return false;
      case Tag.NULL:
        return null;
      case Tag.ARRAY:
        return this.array();
      default:
        return this.otherValue(tag);
    }
  }

  /**
   * @param {number} tag
   * @returns {unknown}
   */
  otherValue(tag) {
    switch (tag) {
      case Tag.NEW_SHAPE: {
        const shape = readShape(this);
        this.shapes.push(shape);
        return this.record(shape);
      }
      case Tag.KNOWN_SHAPE:
        return this.record(this.shapes[this.count()]);
      case Tag.UNDEFINED:
        return undefined;
      case Tag.INT32_ARRAY:
        return this.keep(this.int32Array());
      case Tag.FLOAT64_ARRAY:
        return this.keep(this.floatArray());
      case Tag.REFERENCE:
        return this.reference();
      case Tag.DATE:
        return this.keep(new Date(this.float()));
      case Tag.INT64:
        return this.view.getBigInt64(this.take(8), true);
      case Tag.BIGINT:
        return this.bigint();
      case Tag.MAP:
        return this.container(tag, new Map());
      case Tag.SET:
        return this.container(tag, new Set());
      case Tag.DICTIONARY:
        return this.container(tag, Object.create(null));
      case Tag.KEYED_ARRAY:
        return this.container(tag, this.holes());
      case Tag.VIEW:
      case Tag.TRACKING_VIEW:
        return this.bufferView(tag);
      case Tag.ARRAY_BUFFER:
        return this.keep(new Uint8Array(this.blob()).buffer);
      case Tag.RESIZABLE_BUFFER:
        return this.keep(this.resizableBuffer());
      case Tag.REGEXP:
        return this.keep(new RegExp(this.string(), this.string()));
      case Tag.BOXED:
        return this.keep(Object(this.wrapped()));
      case Tag.ERROR:
        return this.container(tag, blankError(this.numbered(ERROR_TYPES)));
      case Tag.DOM_EXCEPTION:
        return this.container(Tag.ERROR, new DOMException(this.string(), this.string()));
      case Tag.ATTACHMENT:
        return this.keep(this.numbered(this.attachments));
      case Tag.STAND_IN:
        return this.keep(this.string());
      default:
        throw malformed(`tag ${tag} is unknown`);
    }
  }

  /**
   * @template T
   * @param {T} object
   */
  keep(object) {
    this.objects.push(object);
    return object;
  }

  /** @param {readonly unknown[]} list */
  numberIn(list) {
    const number = this.count();
    if (number >= list.length) throw malformed('a number refers to nothing');
    return number;
  }

  /**
   * @template T
   * @param {readonly T[]} list
   */
  numbered(list) {
    return list[this.numberIn(list)];
  }

  reference() {
    const { objects } = this;
    const number = this.numberIn(objects);
    if (objects[number] !== UNMADE_BUFFER) return objects[number];
    return /** @type {ArrayBufferView} */ (objects[number - 1]).buffer;
  }

  /** What a box or a view holds. Those do not count as depth, so a chain of them is refused. */
  wrapped() {
    const tag = this.byte();
    if (tag === Tag.BOXED || tag === Tag.VIEW || tag === Tag.TRACKING_VIEW) {
      throw malformed('a box or a view holds another');
    }
    this.position--;
    return this.value();
  }

  /** @param {Builder | undefined} shape */
  record(shape) {
    if (shape === undefined) throw malformed('a shape is unknown');
    if (shape.build === undefined || this.depth === DEFER_DEPTH) {
      shape.countUse();
      return this.contents(Tag.NEW_SHAPE, this.keep({}), shape);
    }
    this.depth++;
    const object = shape.build(this);
    this.depth--;
    return object;
  }

  array() {
    const length = this.count();
    if ((this.elementsLeft -= length) < 0) throw malformed('an array is longer than they are');
    const array = this.keep(new Array(length));
    if (this.depth === DEFER_DEPTH) return this.contents(Tag.ARRAY, array, length);
    this.depth++;
    this.fillArray(array, length);
    this.depth--;
    return array;
  }

  /** An array with no elements. Setting `length` would allocate them all. */
  holes() {
    const length = this.count();
    /** @type {unknown[]} */
    const array = [];
    if (length > 0) {
      array[length - 1] = undefined;
      delete array[length - 1];
    }
    return array;
  }

  /**
   * @param {number} tag
   * @param {object} container
   */
  container(tag, container) {
    return this.contents(tag, this.keep(container), this.count());
  }

  /**
   * Fills a container, now or after the rest.
   * @param {number} tag
   * @param {any} container
   * @param {any} extent a record's shape, or else how many values follow
   * @returns {unknown}
   */
  contents(tag, container, extent) {
    if (this.depth === DEFER_DEPTH) {
      this.deferred.push([tag, container, extent]);
      return container;
    }
    this.depth++;
    if (tag === Tag.NEW_SHAPE) this.fillRecord(container, extent);
    else if (tag === Tag.ARRAY) this.fillArray(container, extent);
    else if (tag === Tag.DICTIONARY) this.fillDictionary(container, extent);
    else if (tag === Tag.KEYED_ARRAY) this.fillKeyedArray(container, extent);
    else if (tag === Tag.ERROR) this.fillError(container, extent);
    else if (tag === Tag.SET) for (let i = 0; i < extent; i++) container.add(this.value());
    else for (let i = 0; i < extent; i += 2) container.set(this.value(), this.value());
    this.depth--;
    return container;
  }

  /**
   * @param {Record<string, unknown>} object
   * @param {Builder} shape
   */
  fillRecord(object, { keys, assignable }) {
    for (let i = 0; i < keys.length; i++) {
      if (assignable) object[keys[i]] = this.value();
      else define(object, keys[i], this.value(), true);
    }
  }

  /**
   * @param {unknown[]} array
   * @param {number} count
   */
  fillArray(array, count) {
    for (let i = 0; i < count; i++) array[i] = this.value();
  }

  /**
   * @param {Record<string, unknown>} object
   * @param {number} count
   */
  fillDictionary(object, count) {
    let known;
    for (let i = 0; i < count; i += 2) {
      const key = this.string();
      known ??= keysAfter(key, count >>> 1);
      // Until it has a prototype, every key is an own property, `__proto__` too.
      object[familiar(known, i >>> 1, key)] = this.value();
    }
    Object.setPrototypeOf(object, Object.prototype);
  }

  /**
   * @param {unknown[]} array
   * @param {number} count
   */
  fillKeyedArray(array, count) {
    for (let i = 0; i < count; i += 2) define(array, this.string(), this.value(), true);
  }

  /**
   * @param {Error} error
   * @param {number} count
   */
  fillError(error, count) {
    for (let i = 0; i < count; i += 3) define(error, this.string(), this.value(), !!this.value());
  }

  resizableBuffer() {
    const maxByteLength = this.float();
    const bytes = this.blob();
    const buffer = new ArrayBuffer(bytes.length, { maxByteLength });
    new Uint8Array(buffer).set(bytes);
    return buffer;
  }

  /** @param {number} tag */
  bufferView(tag) {
    const type = this.count();
    const offset = this.count();
    const size = this.count();
    if (
      tag === Tag.VIEW &&
      offset === 0 &&
      isTiny(type, size) &&
      this.skipPair(Tag.ARRAY_BUFFER, size)
    ) {
      const view = this.keep(makeTinyView(type, this.view, this.take(size), size));
      this.keep(UNMADE_BUFFER);
      return view;
    }
    const number = this.objects.push(undefined) - 1;
    const buffer = this.wrapped();
    if (!(buffer instanceof ArrayBuffer || isAnyArrayBuffer(buffer))) {
      throw malformed('a view has no buffer');
    }
    const view = makeView(type, buffer, offset, tag === Tag.VIEW ? size : undefined);
    return (this.objects[number] = view);
  }
}

module.exports = { Decoder };
