const { move } = require('../../../node/index.js');

module.exports = { ...require('./work.cjs'), echoMoved: (value) => move(value) };
