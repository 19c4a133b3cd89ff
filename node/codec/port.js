// Encodes a value for postMessage. Shared memory, transfers and host objects ride beside the bytes
// as attachments, and everything else arrives exactly as it does through the channel.
'use strict';

const { Encoder } = require('./encoder.js');
const { Tag } = require('./format.js');
const { BUFFER } = require('./views.js');

/**
 * postMessage copies the whole of Node's pool when asked to transfer it.
 * @param {ArrayBufferView} view
 */
function mayBePooled(view) {
  const size = view.buffer.byteLength;
  return Buffer.isBuffer(view) && size === Buffer.poolSize && view.byteLength < size;
}

class PortEncoder extends Encoder {
  /** @type {object[]} */
  attachments = [];
  /** @type {Set<unknown>} */
  transfers = new Set();

  /**
   * @override
   * @param {object} object
   * @param {object | null} prototype
   */
  instance(object, prototype) {
    if (this.transfers.has(object)) this.host(object);
    else super.instance(object, prototype);
  }

  /**
   * @override
   * @param {ArrayBufferView} view
   */
  staysInPlace(view) {
    return (this.transfers.has(view.buffer) && !mayBePooled(view)) || super.staysInPlace(view);
  }

  /**
   * @override
   * @param {object} object
   */
  host(object) {
    if (Buffer.isBuffer(object)) {
      // postMessage would turn it into a Uint8Array.
      this.viewHeader(Tag.VIEW, BUFFER, object.byteOffset, object.byteLength);
      this.object(object.buffer);
    } else {
      this.tag(Tag.ATTACHMENT);
      this.count(this.attachments.push(object) - 1);
    }
  }
}

module.exports = { PortEncoder };
