'use strict';

const { Pool } = require('./lib/pool');

// For compilers that turn `import Pool from` into `require(...).default`.
module.exports = Object.assign(Pool, { default: Pool });
