const { Transfer, worker } = require('workerpool');

worker({ ...require('./work.cjs'), echoMoved: (value) => new Transfer(value, [value.buffer]) });
