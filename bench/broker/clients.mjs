// The two Node callers. Each gives `{ call, close }`, where `call` resolves with the task's result.
import { Queue, QueueEvents } from 'bullmq';
import { Pool } from '../../node/index.mjs';

export async function offloopClient(port) {
  const pool = new Pool({ broker: `redis://127.0.0.1:${port}` });
  return { call: (value) => pool.run(value, { name: 'echo' }), close: () => pool.close() };
}

/**
 * Faster than `add` with `waitUntilFinished`, which asks the server once more for each job: calls of
 * one turn go out with one `addBulk`, and results come straight from the stream of events.
 */
export async function bullmqClient(port) {
  const connection = { host: '127.0.0.1', port };
  const queue = new Queue('bench', { connection });
  const events = new QueueEvents('bench', { connection, lastEventId: '0-0' });
  await Promise.all([queue.waitUntilReady(), events.waitUntilReady()]);
  const pending = new Map();
  events.on('completed', ({ jobId, returnvalue }) => {
    pending.get(jobId)(returnvalue);
    pending.delete(jobId);
  });
  let jobs = [];
  let lastId = 0;
  const flush = () => {
    const [{ name, data, opts }] = jobs;
    if (jobs.length === 1) queue.add(name, data, opts);
    else queue.addBulk(jobs);
    jobs = [];
  };
  const call = (data) =>
    new Promise((resolve) => {
      const jobId = `job${++lastId}`;
      pending.set(jobId, resolve);
      if (jobs.push({ name: 'echo', data, opts: { jobId } }) === 1) process.nextTick(flush);
    });
  return { call, close: () => Promise.all([queue.close(), events.close()]) };
}
