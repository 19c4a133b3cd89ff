const { move } = require('piscina');

module.exports = { ...require('./work.cjs'), echoMoved: (value) => move(value) };
