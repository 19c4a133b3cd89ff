// The keys of dictionaries that were read lately. V8 looks each new string up in its table of names
// before it can be a key, which is half the cost of reading a dictionary. Comparing costs less.
'use strict';

const MOST_KEYS = 1 << 15;
const LONGEST_KEY = 64;

/** A tiny list counts for more, which bounds their number too. */
const LEAST_WEIGHT = 128;

/** @type {Map<string, string[]>} By their first key. */
const lists = new Map();
let kept = 0;

/**
 * The keys of the last dictionary that began with this one.
 * @param {string} first
 * @param {number} count
 * @returns {string[]} for `familiar`
 */
function keysAfter(first, count) {
  const known = lists.get(first);
  if (known !== undefined && known.length >= count) return known;
  if (count > MOST_KEYS || first.length > LONGEST_KEY) return [];
  if ((kept += Math.max(count, LEAST_WEIGHT)) > MOST_KEYS) {
    lists.clear();
    kept = count;
  }
  const list = new Array(count).fill('');
  lists.set(first, list);
  return list;
}

/**
 * An equal string that has been a key already, if the list has one in this place.
 * @param {string[]} list
 * @param {number} place
 * @param {string} key
 */
function familiar(list, place, key) {
  if (place >= list.length) return key;
  if (list[place] === key) return list[place];
  if (key.length <= LONGEST_KEY) list[place] = key;
  return key;
}

module.exports = { familiar, keysAfter };
