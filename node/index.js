'use strict';

const { Pool } = require('./owner/pool');

// For compilers that turn `import Pool from` into `require(...).default`.
module.exports = Object.assign(Pool, { default: Pool });
