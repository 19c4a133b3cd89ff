// Joins the strings of a message into segments, because one call into Node costs more than copying
// a line.
'use strict';

/** A decoded string may keep its segment alive, so segments are small. */
const SEGMENT_LENGTH = 1024;

/** Each message makes its own, since V8 stores new strings faster in an object that is new too. */
class Segments {
  /** @type {string[] | undefined} */
  closed = undefined;
  open = '';
  openLength = 0;

  /**
   * @param {string} string
   * @param {number} length its own, and not 0
   */
  add(string, length) {
    if (this.openLength + length > SEGMENT_LENGTH && this.openLength > 0) this.close();
    this.open += string;
    this.openLength += length;
  }

  close() {
    if (this.closed) this.closed.push(this.open);
    else this.closed = [this.open];
    this.open = '';
    this.openLength = 0;
  }
}

module.exports = { SEGMENT_LENGTH, Segments };
