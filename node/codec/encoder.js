// Walks a value and writes it. What differs for thrown values and for ports is in the subclasses.
'use strict';

const { isProxy, isSharedArrayBuffer } = require('node:util').types;
const { classify, isDense, unbox } = require('./classify.js');
const { clonedParts } = require('./errors.js');
const { DEFER_DEPTH, INLINE_LIMIT, MAX_SHAPE_KEYS, MAX_SIZE, Tag } = require('./format.js');
const { Segments } = require('./segments.js');
const { Seen } = require('./seen.js');
const { ShapeIndex } = require('./shapes.js');
const { BUFFER, isDetached, probeResizable, viewType } = require('./views.js');
const { Writer, tooBig } = require('./writer.js');

const USES_BEFORE_REMEMBERING = 8;

/** Ends the walk at a value that bytes cannot carry. */
class Obstacle {
  /**
   * @param {unknown} value
   * @param {boolean} postable
   */
  constructor(value, postable) {
    this.value = value;
    this.postable = postable;
  }
}

/**
 * @param {object} object
 * @param {string[]} keys
 * @param {unknown[]} values one for each key, even if it is gone
 */
function ownValues(object, keys, values) {
  return values.filter((value, i) => value !== undefined || Object.hasOwn(object, keys[i]));
}

/** @param {Map<unknown, unknown>} map */
function pairsOfMap(map) {
  const keys = [...Map.prototype.keys.call(map)];
  const values = [...Map.prototype.values.call(map)];
  const pairs = new Array(2 * keys.length);
  for (let i = 0; i < keys.length; i++) {
    pairs[2 * i] = keys[i];
    pairs[2 * i + 1] = values[i];
  }
  return pairs;
}

class Encoder extends Writer {
  seen = new Seen();
  shapes = new ShapeIndex();
  depth = 0;
  /** @type {unknown[][]} The contents of containers at DEFER_DEPTH. */
  deferred = [];
  /** @type {import('./index.js').Attach | undefined} */
  attach = undefined;

  /**
   * Returns the size of the message, which starts at `bytes[0]` and may have gaps.
   * @param {unknown} value
   */
  message(value) {
    this.position = this.depth = 0;
    try {
      this.value(value);
      for (let i = 0; i < this.deferred.length; i++) this.contents(this.deferred[i]);
      this.text();
      return this.position;
    } catch (error) {
      this.gaps.take();
      throw error;
    } finally {
      this.segments = new Segments();
      if (this.seen.count > 0) {
        this.seen.clear();
        this.shapes.endMessage();
        if (this.deferred.length > 0) this.deferred = [];
      }
    }
  }

  /** @param {unknown} value */
  value(value) {
    if (typeof value === 'string') this.string(value);
    else if (typeof value === 'number') this.number(value);
    else if (typeof value === 'boolean') this.tag(value ? Tag.TRUE : Tag.FALSE);
    else if (value === null) this.tag(Tag.NULL);
    else if (typeof value === 'object') this.object(value);
    else if (value === undefined) this.tag(Tag.UNDEFINED);
    else if (typeof value === 'bigint') this.bigint(value);
    else this.uncloneable(value);
  }

  /** @param {unknown[]} values what a container holds */
  contents(values) {
    const { length } = values;
    if (this.depth === DEFER_DEPTH) {
      this.deferred.push(Array.from({ length }, (_, i) => values[i]));
      return;
    }
    this.depth++;
    let isGuarded = false;
    for (let i = 0; i < length; i++) {
      const value = values[i];
      if (typeof value === 'string') {
        this.string(value);
      } else if (typeof value === 'number') {
        this.number(value);
      } else {
        this.value(value);
        // The rest of an array is still to be read.
        if (this.gaps.list.length > 0 && !isGuarded && i + 1 < length) {
          this.gaps.guard(this.bytes, values);
          isGuarded = true;
        }
      }
    }
    this.depth--;
  }

  /**
   * @param {number} tag
   * @param {unknown[]} values
   */
  container(tag, values) {
    this.tag(tag);
    this.count(values.length);
    this.contents(values);
  }

  /** @param {object} object */
  object(object) {
    const number = this.seen.visit(object);
    if (number >= 0) {
      this.tag(Tag.REFERENCE);
      this.count(number);
    } else if (isProxy(object)) {
      this.uncloneable(object);
    } else if (ArrayBuffer.isView(object)) {
      this.bufferView(object);
    } else {
      if (this.gaps.list.length > 0) this.gaps.guard(this.bytes, object);
      if (Array.isArray(object)) return this.array(object);
      const prototype = Object.getPrototypeOf(object);
      if (prototype === Object.prototype) this.record(object, true);
      else this.instance(object, prototype);
    }
  }

  /**
   * @param {object} object
   * @param {boolean} isPlain
   * @returns {void}
   */
  record(object, isPlain) {
    const keys = Object.keys(object);
    if (keys.length > MAX_SHAPE_KEYS)
      return this.container(Tag.DICTIONARY, this.pairs(object, keys));
    const shape = this.shapes.find(keys);
    let values;
    if (shape.write !== undefined && isPlain && this.depth !== DEFER_DEPTH) {
      values = shape.write(this, object, shape, keys);
      if (values === undefined) return;
      values = ownValues(object, keys, values);
    } else {
      values = this.valuesOf(object, keys);
      if (isPlain) this.shapes.countUse(shape, keys);
    }
    // A getter deleted a key.
    if (values.length < keys.length)
      return this.record(Object.fromEntries(Object.entries(object)), true);
    this.shape(shape, keys);
    this.contents(values);
  }

  /**
   * @param {import('./shapes.js').Shape} shape
   * @param {string[]} keys
   */
  shape(shape, keys) {
    if (shape.message !== this.shapes.message) {
      this.newShape(shape, keys);
    } else if (shape.number < INLINE_LIMIT) {
      this.tag(Tag.EARLY_SHAPE + shape.number);
    } else {
      this.tag(Tag.KNOWN_SHAPE);
      this.count(shape.number);
    }
  }

  /**
   * @param {import('./shapes.js').Shape} shape
   * @param {string[]} keys
   */
  newShape(shape, keys) {
    this.shapes.introduce(shape);
    this.tag(Tag.NEW_SHAPE);
    const start = (this.position += 4);
    if (shape.spelling) this.spelling(shape.spelling);
    else for (let i = 0; i < keys.length; i++) this.literal(keys[i]);
    this.view.setUint32(start - 4, this.position - start, true);
    if (++shape.introductions === USES_BEFORE_REMEMBERING) {
      this.shapes.remember(shape, keys, this.bytes.subarray(start, this.position));
    }
  }

  /** @param {import('./shapes.js').Spelling} spelling */
  spelling({ size, words }) {
    this.reserve(4 * words.length);
    const { view, position } = this;
    for (let i = 0; i < words.length; i++) view.setInt32(position + 4 * i, words[i], true);
    this.position += size;
  }

  /**
   * @param {object} object
   * @param {string[]} _keys
   * @returns {unknown[]}
   */
  valuesOf(object, _keys) {
    return Object.values(object);
  }

  /**
   * @param {any} object
   * @param {string[]} keys
   * @returns {unknown[]} key, value, key, value...
   */
  pairs(object, keys) {
    const pairs = new Array(2 * keys.length);
    let count = 0;
    for (let i = 0; i < keys.length; i++) {
      const key = keys[i];
      const value = object[key];
      if (value === undefined && !Object.hasOwn(object, key)) continue;
      pairs[count++] = key;
      pairs[count++] = value;
    }
    if (count < pairs.length) pairs.length = count;
    return pairs;
  }

  /** @param {unknown[]} array */
  array(array) {
    if (!isDense(array)) {
      const pairs = this.pairs(array, Object.keys(array));
      this.tag(Tag.KEYED_ARRAY);
      this.count(array.length);
      this.count(pairs.length);
      this.contents(pairs);
    } else if (array.length === 0 || !this.numbers(array)) {
      this.container(Tag.ARRAY, array);
    }
  }

  /**
   * @param {any} object
   * @param {object | null} prototype
   */
  instance(object, prototype) {
    switch (classify(object, prototype)) {
      case 'ordinary':
        return this.record(object, false);
      case 'date':
        this.tag(Tag.DATE);
        return this.float(Date.prototype.getTime.call(object));
      case 'map':
        return this.container(Tag.MAP, pairsOfMap(object));
      case 'set':
        return this.container(Tag.SET, [...Set.prototype.values.call(object)]);
      case 'arrayBuffer':
        return this.arrayBuffer(object);
      case 'regexp': {
        const { source, flags } = new RegExp(object); // A subclass cannot lie to the copy.
        this.tag(Tag.REGEXP);
        this.string(source);
        return this.string(flags);
      }
      case 'boxed':
        this.tag(Tag.BOXED);
        return this.value(unbox(object));
      case 'error':
        return this.error(object, clonedParts(object));
      case 'host':
        return this.host(object);
      case 'uncloneable':
        return this.uncloneable(object);
    }
  }

  /**
   * @param {Error} error
   * @param {import('./errors.js').ErrorParts} parts
   */
  error(error, { type, fields }) {
    if (error instanceof DOMException) {
      this.tag(Tag.DOM_EXCEPTION);
      this.string(String(error.message));
      this.string(String(error.name));
      this.reserve(8);
    } else {
      this.tag(Tag.ERROR);
      this.count(type);
    }
    this.count(fields.length);
    this.contents(fields);
  }

  /** @param {ArrayBuffer} buffer */
  arrayBuffer(buffer) {
    if (isDetached(buffer)) return this.uncloneable(buffer);
    if (!buffer.resizable) return this.memory(new Uint8Array(buffer));
    this.tag(Tag.RESIZABLE_BUFFER);
    this.float(buffer.maxByteLength);
    return this.blob(new Uint8Array(buffer));
  }

  /** @param {Uint8Array} bytes that arrive as an ArrayBuffer */
  memory(bytes) {
    const index = this.attach && bytes.length < MAX_SIZE ? this.attach(bytes) : -1;
    this.tag(index < 0 ? Tag.ARRAY_BUFFER : Tag.ATTACHMENT);
    if (index < 0) this.blob(bytes);
    else this.count(index);
  }

  /** @param {ArrayBufferView} view */
  bufferView(view) {
    const buffer = /** @type {ArrayBuffer} */ (view.buffer);
    const type = viewType(view);
    if (type === undefined || this.staysInPlace(view)) return this.host(view);
    if (isDetached(buffer)) return this.uncloneable(view);
    if (type === BUFFER && (buffer.resizable || view.byteLength < buffer.byteLength)) {
      // The rest of the ArrayBuffer may be Node's pool, which holds other people's data.
      this.viewHeader(Tag.VIEW, type, 0, view.byteLength);
      this.seen.visit({});
      return this.memory(/** @type {Buffer} */ (view));
    }
    const fit = buffer.resizable ? probeResizable(view) : 'fixed';
    if (fit === 'outside') return this.uncloneable(view);
    const tag = fit === 'fixed' ? Tag.VIEW : Tag.TRACKING_VIEW;
    this.viewHeader(tag, type, view.byteOffset, view.byteLength);
    const number = this.seen.visit(buffer);
    if (number < 0) return this.arrayBuffer(buffer);
    this.tag(Tag.REFERENCE);
    return this.count(number);
  }

  /**
   * @param {number} tag
   * @param {number} type
   * @param {number} offset
   * @param {number} size
   */
  viewHeader(tag, type, offset, size) {
    if (offset >= 2 ** 32 || size >= 2 ** 32) throw tooBig('4 GiB in or before one view');
    this.tag(tag);
    this.count(type);
    this.count(offset);
    this.count(size);
  }

  /**
   * Whether the receiver must get this very memory, not a copy.
   * @param {ArrayBufferView} view
   */
  staysInPlace({ buffer }) {
    return !(buffer instanceof ArrayBuffer) && isSharedArrayBuffer(buffer);
  }

  /**
   * @param {object} object one that only postMessage can carry
   * @returns {void}
   */
  host(object) {
    throw new Obstacle(object, true);
  }

  /**
   * @param {unknown} value
   * @returns {void}
   */
  uncloneable(value) {
    throw new Obstacle(value, false);
  }
}

module.exports = { Encoder, Obstacle };
