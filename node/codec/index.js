// Turns values into bytes and back. docs/values.md says what arrives, docs/value-format.md how.
'use strict';

const { Buffer } = require('node:buffer');
const { setTimeout } = require('node:timers');
const { Decoder } = require('./decoder.js');
const { describeWithin } = require('./describe.js');
const { Encoder, Obstacle } = require('./encoder.js');
const { fillGaps } = require('./gaps.js');
const { PortEncoder } = require('./port.js');
const { ThrownEncoder, summarize } = require('./thrown.js');

/**
 * Is offered binary data. It may keep a copy, as an attachment for `unpackFromPort`, and return its
 * index; otherwise it returns -1.
 * @typedef {(bytes: ArrayBufferView) => number} Attach
 */

/** What `encode` returns for a value that only postMessage can carry. */
const NEEDS_PORT = -1;

/** A scratch buffer larger than this is given back after a while. */
const KEPT_CAPACITY = 256 * 1024;
const KEEP_MS = 2000;

const decoder = new Decoder();
const encoder = new Encoder();
let encoding = false;
let shrinkPending = false;
/** @type {import('./gaps.js').GapList | undefined} */
let gapsLeft;

const output = {
  /** Starts with the last message. It is valid until the next one, or the end of this turn. */
  bytes: encoder.bytes,
  /** After NEEDS_PORT, what needs it: "a SharedArrayBuffer at .state". */
  obstacle: '',
};

function shrink() {
  shrinkPending = false;
  encoder.shrink();
  output.bytes = encoder.bytes;
}

/**
 * @param {Obstacle} obstacle
 * @param {unknown} root
 */
function cloneError(obstacle, root) {
  const message = `${describeWithin(obstacle.value, root)} could not be cloned`;
  return new DOMException(message, 'DataCloneError');
}

/**
 * Like `encode`, but leaves gaps, which the caller takes and fills before any other code runs.
 * @param {unknown} value
 * @param {Attach} [attach]
 * @returns {number}
 */
function encodeWithGaps(value, attach) {
  const nested = encoding; // A getter may make a call of its own.
  const writer = nested ? new Encoder() : encoder;
  encoding = true;
  writer.attach = attach;
  try {
    const size = writer.message(value);
    output.bytes = writer.bytes;
    gapsLeft = writer.gaps.take();
    return size;
  } catch (error) {
    if (!(error instanceof Obstacle)) throw error;
    if (!error.postable) throw cloneError(error, value);
    output.obstacle = describeWithin(error.value, value);
    return NEEDS_PORT;
  } finally {
    encoding = nested;
    writer.attach = undefined;
    if (encoder.capacity > KEPT_CAPACITY && !shrinkPending) {
      shrinkPending = true;
      setTimeout(shrink, KEEP_MS).unref();
    }
  }
}

/** @returns {import('./gaps.js').GapList | undefined} those that `encodeWithGaps` has just left */
function takeGaps() {
  const gaps = gapsLeft;
  gapsLeft = undefined;
  return gaps;
}

/**
 * Writes a value to `output.bytes`. Equal values give equal bytes, and different ones never do.
 * Throws a DataCloneError, ERR_OFFLOOP_TOO_BIG, or whatever a getter throws.
 * @param {unknown} value
 * @returns {number} the size in bytes, or NEEDS_PORT
 */
function encode(value) {
  const size = encodeWithGaps(value);
  fillGaps(output.bytes, takeGaps());
  return size;
}

/** @type {ThrownEncoder | undefined} */
let idleThrownEncoder;

/**
 * Writes a thrown value to `output.bytes`. Never fails.
 * @param {unknown} thrown
 * @returns {number} the size in bytes
 */
function encodeThrown(thrown) {
  const writer = idleThrownEncoder ?? new ThrownEncoder();
  idleThrownEncoder = undefined;
  let size;
  try {
    size = writer.message(thrown);
  } catch {
    size = writer.message(summarize(thrown));
  }
  writer.gaps.fill(writer.bytes);
  output.bytes = writer.bytes;
  if (writer.capacity <= KEPT_CAPACITY) idleThrownEncoder = writer;
  return size;
}

/**
 * Reads what `encode` or `encodeThrown` wrote. The value does not alias `bytes`.
 * @param {Buffer} bytes
 * @returns {any}
 */
function decode(bytes, start = 0, end = bytes.length) {
  return decoder.message(bytes, start, end);
}

/** @typedef {[bytes: ArrayBuffer, ...attachments: unknown[]]} PortMessage */

/** @type {PortEncoder | undefined} */
let idlePortEncoder;

/**
 * Prepares any value for postMessage, which must be given the same `transferList`.
 * @param {unknown} value
 * @param {Iterable<unknown>} [transferList]
 * @returns {PortMessage}
 */
function packForPort(value, transferList) {
  const writer = idlePortEncoder ?? new PortEncoder();
  idlePortEncoder = undefined;
  try {
    writer.transfers = new Set(transferList);
    const size = writer.message(value);
    writer.gaps.fill(writer.bytes);
    return [writer.bytes.buffer.slice(0, size), ...writer.attachments];
  } catch (error) {
    throw error instanceof Obstacle ? cloneError(error, value) : error;
  } finally {
    writer.attachments = [];
    writer.transfers.clear();
    if (writer.capacity <= KEPT_CAPACITY) idlePortEncoder = writer;
  }
}

/**
 * @param {PortMessage} message
 * @returns {any}
 */
function unpackFromPort([bytes, ...attachments]) {
  return decoder.message(Buffer.from(bytes), 0, bytes.byteLength, attachments);
}

module.exports = {
  NEEDS_PORT,
  decode,
  encode,
  encodeThrown,
  encodeWithGaps,
  fillGaps,
  output,
  packForPort,
  takeGaps,
  unpackFromPort,
};
