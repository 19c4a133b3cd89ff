// map and broadcast.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { allModes, collect, inModes, range, scratch, workerModes } from './support.mjs';

inModes(allModes, (open) => {
  test('map gives results in order, within the queue limit', async (t) => {
    const pool = open(t, { maxThreads: 2, maxQueue: 1 });
    assert.deepEqual(await collect(pool.map(range(500))), range(500));
    assert.deepEqual(await collect(pool.map([])), []);
  });

  test('map waits for room in a queue that others fill', async (t) => {
    const pool = open(t, { maxQueue: 1 });
    const maps = range(3).map(() => collect(pool.map(range(20), { name: 'later' })));
    for (const results of await Promise.all(maps)) assert.deepEqual(results, range(20));
  });

  test('map reads only so far ahead, and leaving it closes the source', async (t) => {
    const pool = open(t);
    let read = 0;
    let isClosed = false;
    function* inputs() {
      try {
        for (;;) yield read++;
      } finally {
        isClosed = true;
      }
    }
    for await (const n of pool.map(inputs(), { concurrency: 4 })) {
      assert(read <= n + 4);
      if (n === 50) break;
    }
    assert(isClosed);
  });

  test('map gives results as they complete, and leaving it cancels the rest', async (t) => {
    const path = scratch(t);
    const pool = open(t, { concurrentTasksPerWorker: 2, grace: Infinity });
    writeFileSync(path('fast.go'), '');
    const results = pool.map([path('slow'), path('fast')], {
      name: 'hold',
      ordered: false,
      settled: true,
    });
    for await (const outcome of results) {
      assert.deepEqual(outcome, {
        status: 'fulfilled',
        value: 'released',
        input: path('fast'),
        index: 1,
      });
      break;
    }
    await pool.run(1);
    assert.equal(pool.stats().cancelled, 1);
    assert(existsSync(path('slow')));
    writeFileSync(path('slow.go'), '');
    await pool.close();
  });

  test('map does not hold results back while its source waits', async (t) => {
    let release;
    async function* inputs() {
      yield 1;
      await new Promise((resolve) => (release = resolve));
      yield 2;
      throw new Error('the source broke');
    }
    const results = open(t).map(inputs());
    assert.equal((await results.next()).value, 1);
    release();
    assert.equal((await results.next()).value, 2);
    await assert.rejects(results.next(), /the source broke/);
  });

  test('map stops at the first error, or reports each outcome', async (t) => {
    const pool = open(t);
    const inputs = ['1', 'missing', '3'];
    await assert.rejects(collect(pool.map(inputs, { name: 'evaluate' })), ReferenceError);
    const outcomes = await collect(pool.map(inputs, { name: 'evaluate', settled: true }));
    assert.deepEqual(
      outcomes.map(({ value, reason }) => value ?? reason.name),
      [1, 'ReferenceError', 3],
    );
    const signal = AbortSignal.abort('no');
    await assert.rejects(collect(pool.map(inputs, { signal })), {
      name: 'AbortError',
      cause: 'no',
    });
  });
});

inModes(workerModes, (open) => {
  test('a broadcast runs once in each worker', async (t) => {
    const pool = open(t, { minThreads: 2, maxThreads: 2 });
    assert.equal(new Set(await pool.broadcast(undefined, { name: 'identity' })).size, 2);
  });

  test('replays run first in later workers, in order, as they were given', async (t) => {
    const pool = open(t, { maxTasksPerWorker: 5 });
    const input = { version: 1 };
    await pool.broadcast('old', { name: 'remember', replay: true, key: 'k' });
    await pool.broadcast(input, { name: 'remember', replay: true });
    await pool.broadcast('new', { name: 'remember', replay: true, key: 'k' });
    await pool.broadcast('once', { name: 'remember' });
    input.version = 2;
    const [, after] = await Promise.allSettled([pool.tasks.exit(1), pool.tasks.recall()]);
    assert.deepEqual(after.value, [{ version: 1 }, 'new']);
    const calls = Promise.all(range(12).map(() => pool.tasks.recall()));
    await pool.close();
    for (const state of await calls) assert.deepEqual(state, after.value);
  });
});
