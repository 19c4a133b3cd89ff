// The encoder's index of shapes. A shape is an object's list of keys; a message spells each one out
// once and then refers to it by number. What the index remembers never changes the bytes.
'use strict';

/** Roughly the bytes that the index may keep between messages. */
const MAX_WEIGHT = 1 << 20;
const NODE_WEIGHT = 100;

/** A node of a trie: the keys on the way to it are its shape. */
class Shape {
  /** @type {string | undefined} */
  lastKey = undefined;
  /** @type {Shape} */
  lastChild = this;
  /** @type {Map<string, Shape> | undefined} Made when a second child appears. */
  children = undefined;
  /** The message that last used this shape, and its number there. */
  message = -1;
  number = 0;
}

class ShapeIndex {
  root = new Shape();
  weight = 0;
  message = 0;
  count = 0;

  /** @param {string[]} keys */
  find(keys) {
    let shape = this.root;
    for (let i = 0; i < keys.length; i++) {
      shape = shape.lastKey === keys[i] ? shape.lastChild : this.turn(shape, keys[i]);
    }
    return shape;
  }

  /**
   * @param {Shape} parent
   * @param {string} key
   */
  turn(parent, key) {
    let child = parent.children?.get(key);
    if (child === undefined) {
      child = new Shape();
      this.weight += NODE_WEIGHT + key.length;
      if (parent.lastKey !== undefined) {
        parent.children ??= new Map().set(parent.lastKey, parent.lastChild);
        parent.children.set(key, child);
      }
    }
    parent.lastKey = key;
    parent.lastChild = child;
    return child;
  }

  /**
   * Gives a shape the next number of this message.
   * @param {Shape} shape
   */
  introduce(shape) {
    shape.message = this.message;
    shape.number = this.count++;
  }

  endMessage() {
    this.count = 0;
    if (++this.message === 2 ** 30 || this.weight > MAX_WEIGHT) {
      this.root = new Shape();
      this.weight = this.message = 0;
    }
  }
}

module.exports = { Shape, ShapeIndex };
