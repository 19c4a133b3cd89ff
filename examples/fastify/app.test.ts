import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildApp, MAX_PENDING_REPORTS } from './app.ts';

async function start(t: TestContext) {
  const { app, pool } = buildApp();
  const origin = await app.listen({ host: '127.0.0.1', port: 0 });
  t.after(() => {
    app.server.closeAllConnections();
    return app.close();
  });
  const post = async (path: string, name: string, password: string) => {
    const headers = { 'content-type': 'application/json' };
    const body = JSON.stringify({ name, password });
    return (await fetch(origin + path, { method: 'POST', headers, body })).status;
  };
  return { origin, pool, post };
}

test('only the right password logs in', async (t) => {
  const { post } = await start(t);
  assert.equal(await post('/users', 'user', 'right'), 201);
  assert.equal(await post('/users', 'user', 'other'), 409);
  assert.equal(await post('/login', 'user', 'right'), 200);
  assert.equal(await post('/login', 'user', 'other'), 401);
  assert.equal(await post('/login', 'stranger', 'right'), 401);
  assert.equal(await post('/login', 'user', ''), 400);
});

test('a report is rendered once, and then comes from the cache', async (t) => {
  const { origin, pool } = await start(t);
  for (let i = 0; i < 2; i++) {
    assert.match(await (await fetch(`${origin}/reports/100`)).text(), /21 to 30<td>27<td>111/);
  }
  assert.equal(pool.stats().runs, 1);
});

test('a login waits for no report in a flood of them', async (t) => {
  const { origin, pool, post } = await start(t);
  await post('/users', 'user', 'right');

  // Each of these takes many times longer than a login.
  const leave = new AbortController();
  const flood = Array.from({ length: MAX_PENDING_REPORTS }, (_, i) =>
    fetch(`${origin}/reports/${1e7 - i}`, { signal: AbortSignal.any([leave.signal]) }).catch(
      () => {},
    ),
  );
  while (pool.stats().pending < MAX_PENDING_REPORTS) await sleep(5);

  assert.equal((await fetch(`${origin}/reports/100`)).status, 503);
  assert.equal(await post('/login', 'user', 'right'), 200);
  assert.equal(pool.stats().pending, MAX_PENDING_REPORTS);

  // Clients that hang up take their reports with them.
  leave.abort();
  await Promise.all(flood);
  while (pool.stats().pending > 0) await sleep(5);
  assert.equal(pool.stats().cancelled, MAX_PENDING_REPORTS);
});
