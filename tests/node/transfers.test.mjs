import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { MessageChannel } from 'node:worker_threads';
import { move, transferableSymbol, valueSymbol } from 'offloop';
import { allModes, inModes, openPool, range, runWithPool, scratch, until } from './support.mjs';

const sharedCell = () => new Int32Array(new SharedArrayBuffer(4));

inModes(allModes, (open) => {
  for (const size of [16, 1 << 20]) {
    test(`${size} bytes move there and back`, async (t) => {
      const pool = open(t);
      const inputs = range(4).map((n) => new Uint8Array(size).fill(n));
      const calls = inputs.map((input, n) =>
        n % 2
          ? pool.tasks.moveBack(move(input))
          : pool.tasks.moveBack(input, { transferList: [input.buffer] }),
      );
      for (const input of inputs) assert.equal(input.byteLength, 0);
      assert.deepEqual(
        await Promise.all(calls),
        range(4).map((n) => new Uint8Array(size).fill(n)),
      );
      assert.equal(await pool.tasks.sizeOfLastMoved(), 0);
    });
  }

  test('an object says what to transfer and what to send', async (t) => {
    const data = Buffer.alloc(1 << 17, 7);
    const parcel = { [transferableSymbol]: [data.buffer], [valueSymbol]: { data } };
    assert.deepEqual(await open(t).run(move(parcel)), { data: Buffer.alloc(1 << 17, 7) });
    assert.equal(data.length, 0);
  });

  test('moving a small Buffer leaves the others in its pool intact', async (t) => {
    const [moved, neighbour] = [Buffer.from('moved'), Buffer.from('neighbour')];
    assert.equal(String(await open(t).run(move(moved))), 'moved');
    assert.equal(String(neighbour), 'neighbour');
  });

  test('a moved result that is cached reaches every caller', async (t) => {
    const pool = open(t);
    const results = await Promise.all(range(3).map(() => pool.tasks.cachedMove(1 << 20)));
    for (const result of results) assert.equal(result.length, 1 << 20);
  });
});

test('a call with shared memory runs on a new pool while its owner blocks', async (t) => {
  const cell = sharedCell();
  const call = openPool(t, { minThreads: 0 }).tasks.store(cell);
  assert.notEqual(Atomics.wait(cell, 0, 0, 30_000), 'timed-out');
  (await call)[0] = 5;
  assert.equal(cell[0], 5);
});

test('calls with ports and shared memory keep their place, and are never shared', async (t) => {
  const gate = scratch(t)('gate');
  const pool = openPool(t, { maxQueue: 5 });
  const held = pool.tasks.hold(gate);
  await until(() => existsSync(gate));
  const { port1, port2 } = new MessageChannel();
  t.after(() => port1.close());
  const input = { cell: sharedCell(), note: 'before' };
  const calls = [pool.tasks.counted(1), pool.tasks.cached(input), pool.tasks.cached(input)];
  input.note = 'after';
  const greeted = pool.tasks.greetPort({ port: port2 }, { transferList: [port2] });
  const controller = new AbortController();
  const aborted = pool.tasks.store(input.cell, { signal: controller.signal });
  const refused = new ArrayBuffer(1 << 20);
  await assert.rejects(pool.run(move(refused)), { code: 'ERR_OFFLOOP_QUEUE_FULL' });
  assert.equal(refused.byteLength, 1 << 20);
  controller.abort();
  await assert.rejects(aborted, { name: 'AbortError' });
  writeFileSync(`${gate}.go`, '');
  const results = await Promise.all(calls);
  assert.deepEqual(
    results.map(({ run }) => run),
    [1, 2, 3],
  );
  assert.equal(results[1].input.note, 'before');
  assert.deepEqual(await Promise.all([once(port1, 'message'), held, greeted]), [
    ['hello'],
    'released',
    undefined,
  ]);
  assert.equal(input.cell[0], 0);
});

test('the moved results of aborted calls are let go while other calls are pending', async () => {
  const { stdout } = await runWithPool(
    { concurrentTasksPerWorker: 2, grace: 30_000 },
    `const { setFlagsFromString } = await import('node:v8');
     setFlagsFromString('--expose-gc');
     const gc = (await import('node:vm')).runInNewContext('gc');
     pool.tasks.evaluate('new Promise(() => {})').catch(() => {});
     for (let round = 0; round < 100; round++) {
       const controller = new AbortController();
       const call = pool.tasks.evaluate('new Uint8Array(4 << 20)', { signal: controller.signal });
       // It has finished, but the owner has not heard of that yet.
       for (let runs = 0; runs < 2; ) runs = pool.stats().queued ? 0 : 3 - pool.stats().running;
       controller.abort();
       await call.catch(() => {});
       await pool.run(1);
       if (round % 10 === 0) gc();
     }
     console.log(process.memoryUsage.rss() >> 20);
     await pool.destroy();`,
  );
  assert(Number.parseInt(stdout) < 400, stdout);
});

test('workerData is taken when the pool is made', async (t) => {
  assert.throws(() => openPool(t, { workerData() {} }), { name: 'DataCloneError' });
  const workerData = { version: 1 };
  const pool = openPool(t, { workerData, minThreads: 0 });
  workerData.version = 2;
  assert.deepEqual(await pool.tasks.data(), { version: 1 });
});

test('a port that is not in the transfer list fails its call, with or without a free worker', async (t) => {
  const pool = openPool(t);
  const { port1 } = new MessageChannel();
  t.after(() => port1.close());
  await assert.rejects(pool.run({ port1 }), /transfer/i);
  const busy = pool.tasks.later(1);
  await assert.rejects(pool.run({ port1 }), /transfer/i);
  assert.deepEqual([await busy, await pool.run(2)], [1, 2]);
});

test('a process cannot be sent shared memory or a port, and says so', async (t) => {
  const pool = openPool(t, { mode: 'process' });
  const { port1 } = new MessageChannel();
  t.after(() => port1.close());
  await assert.rejects(pool.run({ cell: sharedCell() }), /\.cell.*use mode 'thread'/);
  await assert.rejects(
    pool.run(port1, { transferList: [port1] }),
    /MessagePort.*use mode 'thread'/,
  );
  await assert.rejects(pool.tasks.evaluate('new SharedArrayBuffer(1)'), /use mode 'thread'/);
});
