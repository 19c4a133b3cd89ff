// One call, in a thread or a process of its own.
const { parentPort, workerData } = require('node:worker_threads');
const { unsliced } = require('./work.cjs');

if (parentPort) parentPort.postMessage(unsliced(workerData));
else console.log(unsliced(Number(process.argv[2])));
