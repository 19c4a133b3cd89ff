const { isMainThread } = require('node:worker_threads');
const { ClusterWorker, ThreadWorker } = require('poolifier');
const { echo, compute } = require('./work.cjs');

module.exports = new (isMainThread ? ClusterWorker : ThreadWorker)({ echo, compute });
