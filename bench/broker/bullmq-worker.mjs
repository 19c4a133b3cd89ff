// Usage: node bullmq-worker.mjs PORT CONCURRENCY
// The task runs on the worker's own loop, which is BullMQ's fastest way.
import { Worker } from 'bullmq';

const [port, concurrency] = process.argv.slice(2).map(Number);
const worker = new Worker('bench', async (job) => job.data, {
  connection: { host: '127.0.0.1', port, enableAutoPipelining: concurrency > 1 },
  concurrency,
  removeOnComplete: { count: 0 },
});
await worker.waitUntilReady();
console.log('ready');
