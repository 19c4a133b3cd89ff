import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { rootDir } from '../support/paths.mjs';
import {
  allModes,
  collect,
  inModes,
  range,
  runWithPool,
  scratch,
  until,
  workerModes,
} from './support.mjs';

inModes(allModes, (open, mode) => {
  for (const name of ['countTo', 'countLater', 'wrappedGenerator']) {
    test(`run gives the result of ${name}, and stream what it yields`, async (t) => {
      const pool = open(t);
      assert.equal(await pool.run(10, { name }), 'counted');
      const stream = pool.stream(150, { name });
      assert.deepEqual(await collect(stream), range(150));
      assert.equal(await stream.result, 'counted');
    });
  }

  for (const name of ['endless', 'endlessLater', 'compiledEndless']) {
    test(`calls of ${name} take turns, let a short call by, and clean up when aborted`, async (t) => {
      const path = scratch(t);
      const pool = open(t, { grace: 30_000 });
      const controller = new AbortController();
      const files = range(10).map((n) => path(`call${n}`));
      const calls = files.map((file) => pool.run(file, { name, signal: controller.signal }));
      await until(() => files.every(existsSync));
      assert.equal(await pool.run('short'), 'short');
      controller.abort();
      await Promise.all(calls.map((call) => assert.rejects(call, { name: 'AbortError' })));
      await until(() => files.every((file) => existsSync(`${file}.finally`)));
      assert.equal(pool.stats().workersStarted, 1);
    });
  }

  test('a slow reader pauses its task and loses nothing, and leaving cancels it', async (t) => {
    const pool = open(t);
    const before = await pool.tasks.howManyProduced();
    const stream = pool.stream(undefined, { name: 'produce' });
    assert.equal((await stream.next()).value, before);
    for (let n = 0; n < 200; n++) assert((await pool.tasks.howManyProduced()) - before < 300);
    let expected = before + 1;
    for await (const n of stream) {
      assert.equal(n, expected++);
      if (n > before + 2000) break;
    }
    await assert.rejects(stream.result, { name: 'AbortError' });
  });

  test('a stream gives its partial results before its error', async (t) => {
    const pool = open(t);
    const stream = pool.stream(3, { name: 'failAfter' });
    await assert.rejects(stream.result, /broke/);
    for (const n of range(3)) assert.equal((await stream.next()).value, n);
    await assert.rejects(stream.next(), /broke/);
    await assert.rejects(collect(pool.stream(0, { name: 'yieldFunction' })), {
      name: 'DataCloneError',
    });
    await assert.rejects(collect(pool.stream(0, { name: 'missing' })), {
      code: 'ERR_OFFLOOP_NO_TASK',
    });
  });

  test('streamed calls are never shared', async (t) => {
    const pool = open(t);
    const streams = range(2).map(() => collect(pool.stream(3, { name: 'countTo', cache: true })));
    assert.deepEqual(await Promise.all(streams), [range(3), range(3)]);
  });

  test('the example counts, and ten calls all start before one ends', async () => {
    const { stdout } = await runWithPool(
      { mode, filename: join(rootDir, 'examples/count.js'), grace: 30_000 },
      `const controller = new AbortController();
       const calls = Array.from({ length: 10 }, () => pool.tasks.run('', { signal: controller.signal }));
       console.log(await pool.tasks.run(1000));
       controller.abort();
       await Promise.allSettled(calls);
       await pool.close();`,
    );
    assert.equal(stdout, `${'Start\n'.repeat(11)}End\n1000\n${'End\n'.repeat(10)}`);
  });
});

inModes(workerModes, (open) => {
  test('an async generator that only waits keeps its worker past the grace', async (t) => {
    const gate = scratch(t)('gate');
    const pool = open(t, { grace: 400 });
    const controller = new AbortController();
    const call = pool.tasks.holdInSlice(gate, { signal: controller.signal });
    await until(() => existsSync(gate));
    controller.abort();
    await assert.rejects(call, { name: 'AbortError' });
    await sleep(900);
    writeFileSync(`${gate}.go`, '');
    await until(() => existsSync(`${gate}.finally`));
    assert.equal(pool.stats().workersStarted, 1);
  });

  test('a step that never returns is stopped with its worker', async (t) => {
    const pool = open(t, { grace: 10 });
    await pool.ready();
    await assert.rejects(pool.tasks.stuck('', { timeout: 30 }), { code: 'ERR_OFFLOOP_TIMEOUT' });
    assert.equal(await pool.run(1), 1);
  });
});
