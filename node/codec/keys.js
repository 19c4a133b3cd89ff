// The keys of the dictionaries that were read last, by their place. V8 looks each new string up in its
// table of names before it can be a key, which is half the cost of reading a dictionary.
'use strict';

const MOST_KEYS = 4096;
const LONGEST_KEY = 64;

/** @type {string[]} */
const recent = [];

/**
 * An equal string that has been a key already, if one was in this place.
 * @param {string} key
 * @param {number} place
 */
function familiar(key, place) {
  if (place < recent.length && recent[place] === key) return recent[place];
  if (place < MOST_KEYS) recent[place] = key.length <= LONGEST_KEY ? key : '';
  return key;
}

module.exports = { familiar };
