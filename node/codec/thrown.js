// Encodes what a task threw. Errors keep all their fields, and whatever cannot be cloned becomes
// text, because losing a field is better than losing the error.
'use strict';

const { isNativeError } = require('node:util').types;
const { describe, readOrDescribe } = require('./describe.js');
const { Encoder } = require('./encoder.js');
const { thrownParts } = require('./errors.js');
const { Tag } = require('./format.js');

class ThrownEncoder extends Encoder {
  /**
   * @override
   * @param {object} object
   * @param {object | null} prototype
   */
  instance(object, prototype) {
    if (object instanceof Error || isNativeError(object)) this.error(object, thrownParts(object));
    else super.instance(object, prototype);
  }

  /**
   * A compiled function would not catch what a getter throws.
   * @override
   * @param {object} object
   */
  record(object) {
    super.record(object, false);
  }

  /**
   * @override
   * @param {object} object
   * @param {string[]} keys
   */
  valuesOf(object, keys) {
    return keys.map((key) => readOrDescribe(object, key));
  }

  /**
   * @override
   * @param {object} object
   * @param {string[]} keys
   */
  pairs(object, keys) {
    return keys.flatMap((key) => [key, readOrDescribe(object, key)]);
  }

  /**
   * @override
   * @param {object} object
   */
  host(object) {
    this.uncloneable(object);
  }

  /**
   * @override
   * @param {unknown} value
   */
  uncloneable(value) {
    if (typeof value === 'object') this.tag(Tag.STAND_IN); // It already has a number.
    this.string(`[${describe(value)}]`);
  }
}

/**
 * The least that still tells the story, for a thrown value that is too big or resists being read.
 * @param {unknown} thrown
 */
function summarize(thrown) {
  const error = new Error('the task threw a value that could not be sent');
  for (const key of ['name', 'message', 'stack', 'code']) {
    const text = readOrDescribe(thrown, key);
    if (typeof text !== 'string') continue;
    Object.defineProperty(error, key, { value: text.slice(0, 65_536), enumerable: key === 'code' });
  }
  return error;
}

module.exports = { ThrownEncoder, summarize };
