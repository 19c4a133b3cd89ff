// Encodes a value for postMessage. Shared memory, transfers and host objects ride beside the bytes
// as attachments, and everything else arrives exactly as it does through the channel.
'use strict';

const threads = require('node:worker_threads');
const { Encoder } = require('./encoder.js');
const { Tag } = require('./format.js');
const { BUFFER, viewType } = require('./views.js');

/** @type {((value: unknown) => boolean) | undefined} Since Node 21. */
const isUntransferable = Reflect.get(threads, 'isMarkedAsUntransferable');

/**
 * postMessage copies the whole of Node's pool when asked to transfer it.
 * @param {ArrayBufferView} view
 */
function mayBePooled(view) {
  if (isUntransferable) return isUntransferable(view.buffer);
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
   * The type of a view of which only the memory is attached. postMessage would turn a Buffer into a
   * Uint8Array, and a message that holds nothing but memory needs no port.
   * @param {ArrayBufferView} view
   */
  typeToRebuild(view) {
    const type = viewType(view);
    const buffer = /** @type {ArrayBuffer} */ (view.buffer);
    const isMoved = this.transfers.has(buffer) && buffer.byteLength > 0 && !buffer.resizable;
    return type === BUFFER || isMoved ? type : undefined;
  }

  /**
   * @override
   * @param {object} object
   */
  host(object) {
    const type = ArrayBuffer.isView(object) ? this.typeToRebuild(object) : undefined;
    if (type !== undefined) {
      const view = /** @type {ArrayBufferView} */ (object);
      this.viewHeader(Tag.VIEW, type, view.byteOffset, view.byteLength);
      this.object(view.buffer);
    } else {
      this.tag(Tag.ATTACHMENT);
      this.count(this.attachments.push(object) - 1);
    }
  }
}

module.exports = { PortEncoder };
