import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { EventEmitter, getEventListeners } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { allModes, inModes, nextEvent, range, scratch, until } from './support.mjs';

inModes(allModes, (open) => {
  test('runs the default export, a named one, an async one and a promised one', async (t) => {
    const pool = open(t);
    assert.equal(await pool.run(1), 1);
    assert.equal(await pool.run(2, { name: 'echo' }), 2);
    assert.equal(await pool.tasks.later(3), 3);
    assert.equal(await pool.tasks.promised(3), 4);
  });

  test('values on each of the fast paths arrive unchanged', async (t) => {
    const pool = open(t);
    const texts = ['a', 'é', '€', '\ud800', '\0'].flatMap((c) =>
      [0, 1, 127, 128, 300_000].map((length) => c.repeat(length)),
    );
    const binaries = [0, 8, 2048, 1 << 20].flatMap((size) => {
      const { buffer } = Uint8Array.from({ length: size }, (_, index) => index % 127);
      return [buffer, Buffer.from(buffer), new Float64Array(buffer), new Uint8Array(buffer)];
    });
    const records = range(20_000).map((id) => ({ id, name: `record ${id}` }));
    const values = [undefined, null, -0, NaN, 1.5, 2n ** 70n, ...texts, ...binaries, records];
    assert.deepEqual(await Promise.all(values.map((value) => pool.run(value))), values);
  });

  test('an input is taken as it was at the call, and a pooled Buffer sends only its view', async (t) => {
    const pool = open(t);
    const input = Buffer.from('abc');
    const pending = pool.run(input);
    input.fill(0);
    const result = await pending;
    assert.deepEqual([result.toString(), result.buffer.byteLength], ['abc', 3]);
  });

  test('each of a burst of calls gets its own result', async (t) => {
    const pool = open(t, { maxThreads: 2 });
    const inputs = range(40_000).map((n) => (n % 3 ? n : { n }));
    assert.deepEqual(await Promise.all(inputs.map((input) => pool.run(input))), inputs);
    assert.equal(pool.completed, inputs.length);
  });

  test('only exported functions are tasks', async (t) => {
    const pool = open(t);
    for (const name of ['missing', 'notATask', 'constructor', '__proto__', 'toString', 'a\nb']) {
      await assert.rejects(pool.run(1, { name }), { code: 'ERR_OFFLOOP_NO_TASK' });
    }
    await assert.rejects(pool.tasks.missing(), /No handler function exported.*it has: .*echo/);
  });

  test('a thrown error arrives whole, and so does any other thrown value', async (t) => {
    const pool = open(t);
    const error = await pool.tasks.throwQuota().catch((thrown) => thrown);
    assert(error instanceof RangeError);
    assert.deepEqual(
      [error.name, error.message, error.code, error.limits, error.cause.message],
      ['QuotaError', 'over quota', 'E_QUOTA', { most: 3 }, 'inner'],
    );
    assert.match(error.stack, /throwQuota/);
    for (const reason of [null, undefined, 0, 'text', { a: 1 }]) {
      const [outcome] = await Promise.allSettled([pool.tasks.throwIt(reason)]);
      assert.deepEqual(outcome, { status: 'rejected', reason });
    }
  });

  test('a value that cannot be cloned fails its own call and names the cause', async (t) => {
    const pool = open(t);
    await assert.rejects(pool.run({ callback() {} }), {
      name: 'DataCloneError',
      message: /callback/,
    });
    await assert.rejects(pool.tasks.returnFunction(), {
      name: 'DataCloneError',
      message: /nested/,
    });
    assert.equal(await pool.run(1), 1);
  });

  test('calls start by priority, and one with a signal keeps its place and the limit', async (t) => {
    const gate = scratch(t)('gate');
    const pool = open(t, { maxQueue: 4 });
    const { signal } = new AbortController();
    const held = pool.tasks.hold(gate);
    await until(() => existsSync(gate));
    const options = [{ priority: 'low' }, {}, { signal }, { priority: 'high' }];
    const calls = options.map((each) => pool.tasks.counted(0, each));
    assert.equal(pool.queueSize, 4);
    await assert.rejects(pool.run(0, { signal }), {
      code: 'ERR_OFFLOOP_QUEUE_FULL',
      message: 'Task queue is at limit',
    });
    writeFileSync(`${gate}.go`, '');
    await held;
    const runs = (await Promise.all(calls)).map(({ run }) => run);
    assert.deepEqual(
      runs.map((run) => run - runs[3]),
      [3, 1, 2, 0],
    );
  });

  test('an abort rejects with its reason, and leaves no listener behind', async (t) => {
    const gate = scratch(t)('gate');
    const pool = open(t);
    const controller = new AbortController();
    const { signal } = controller;
    await Promise.all(range(100).map((n) => pool.run(n, { signal })));
    assert.equal(getEventListeners(signal, 'abort').length, 0);
    const held = pool.tasks.hold(gate);
    const emitter = new EventEmitter();
    const queued = [pool.run(1, { signal }), pool.run(1, { signal: emitter })];
    controller.abort('enough');
    emitter.emit('abort');
    await Promise.all([
      assert.rejects(queued[0], { name: 'AbortError', cause: 'enough' }),
      assert.rejects(queued[1], { name: 'AbortError', message: 'The task has been aborted' }),
      assert.rejects(pool.run(1, { signal }), { name: 'AbortError', cause: 'enough' }),
    ]);
    writeFileSync(`${gate}.go`, '');
    assert.equal(await held, 'released');
  });

  test("currentTask's signal fires after an await", async (t) => {
    const file = scratch(t)('started');
    const pool = open(t, { grace: Infinity });
    const controller = new AbortController();
    const call = pool.tasks.awaitAbort(file, { signal: controller.signal });
    await until(() => existsSync(file));
    controller.abort();
    await assert.rejects(call, { name: 'AbortError' });
    await until(() => existsSync(`${file}.saw`));
  });

  test("a task's own timeout applies, and the pool goes on", async (t) => {
    const pool = open(t);
    await pool.ready();
    await assert.rejects(pool.tasks.brief(), { code: 'ERR_OFFLOOP_TIMEOUT' });
    assert.equal(await pool.run(1), 1);
  });

  test('equal calls share a run, on a cold pool too, and each gets its own copy', async (t) => {
    const pool = open(t);
    const results = await Promise.all(range(5).map(() => pool.tasks.cached({ a: 1 })));
    for (const result of results) assert.deepEqual(result, results[0]);
    assert.notEqual(results[0], results[1]);
    const { run } = results[0];
    assert.equal((await pool.tasks.cached({ a: 1 })).run, run);
    assert.equal((await pool.tasks.cached({ a: 1 }, { cache: false })).run, run + 1);
    pool.clearCache();
    assert.equal((await pool.tasks.cached({ a: 1 })).run, run + 2);
    const pair = await Promise.all([pool.tasks.coalesced(1), pool.tasks.coalesced(1)]);
    assert.deepEqual([pair[0].run, pair[1].run], [run + 3, run + 3]);
    assert.equal((await pool.tasks.coalesced(1)).run, run + 4);
  });

  test('a cacheTtl of 0 keeps nothing', async (t) => {
    const pool = open(t, { cacheTtl: 0 });
    assert.notEqual((await pool.tasks.cached(1)).run, (await pool.tasks.cached(1)).run);
  });

  test('inputs that differ share nothing, unless their keys are equal', async (t) => {
    const pool = open(t);
    const long = 'a'.repeat(4096);
    const bytes = new Uint8Array(Buffer.from(long));
    const inputs = [
      0,
      -0,
      '0',
      0n,
      long,
      Buffer.from(long),
      bytes,
      bytes.buffer,
      new Int8Array(bytes),
    ];
    for (const input of inputs) assert.deepEqual((await pool.tasks.cached(input)).input, input);
    await pool.tasks.counted('first', { cache: true, key: 'k' });
    assert.equal((await pool.tasks.counted('second', { cache: true, key: 'k' })).input, 'first');
    const failure = () => pool.tasks.cachedFailure().catch((run) => run);
    assert.notEqual(await failure(), await failure());
  });

  test("async calls share a worker, up to the task's own concurrency", async (t) => {
    const path = scratch(t);
    const pool = open(t, { concurrentTasksPerWorker: 4 });
    const calls = ['a', 'b'].map((name) => pool.tasks.holdAlone(path(name)));
    calls.push(pool.tasks.hold(path('c')));
    await until(() => existsSync(path('a')) && existsSync(path('c')));
    assert(!existsSync(path('b')));
    for (const name of 'abc') writeFileSync(path(`${name}.go`), '');
    await Promise.all(calls);
  });

  test('events carry results, so that a listener can queue more work', async (t) => {
    const pool = open(t);
    const seen = [];
    pool.on('completed', (n, { name, source }) => {
      seen.push([n, name, source]);
      if (n < 2) pool.tasks.echo(n + 1);
      else pool.tasks.throwIt('stop').catch(() => {});
    });
    pool.on('failed', (error, { name }) => seen.push([error, name]));
    pool.tasks.echo(1);
    await nextEvent(pool, 'idle');
    assert.deepEqual(seen, [
      [1, 'echo', 'computed'],
      [2, 'echo', 'computed'],
      ['stop', 'throwIt'],
    ]);
  });

  test('AsyncLocalStorage survives a call', async (t) => {
    const pool = open(t);
    const storage = new AsyncLocalStorage();
    const after = (n) => storage.run(n, () => pool.run(n).then(() => storage.getStore()));
    assert.deepEqual(await Promise.all(range(3).map(after)), range(3));
  });

  test('statistics count calls by task, and outlast the pool', async (t) => {
    const pool = open(t);
    await Promise.allSettled([pool.tasks.echo(1), pool.tasks.echo(2), pool.tasks.throwIt(3)]);
    assert.equal(pool.stats().workers[0].runs, 3);
    await pool.close();
    const { completed, failed, tasks } = pool.stats();
    assert.deepEqual([completed, failed], [2, 1]);
    assert.equal(tasks.find(({ name }) => name === 'echo').completed, 2);
  });
});
