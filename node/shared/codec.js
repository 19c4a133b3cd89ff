// The codec, loaded on first use. An owner then loads it while its first worker is starting.
'use strict';

/** @type {typeof import('../codec') | undefined} */
let loaded;

function codec() {
  return (loaded ??= require('../codec'));
}

module.exports = { codec };
