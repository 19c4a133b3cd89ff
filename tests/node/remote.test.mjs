// What needs no broker. tests/broker has the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { Pool } from 'offloop';
import { createServer } from 'node:net';
import { once } from 'node:events';

test('a remote pool refuses what cannot work, and keeps its password to itself', async (t) => {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const broker = `redis://:sesame@127.0.0.1:${server.address().port}`;
  assert.throws(() => new Pool({ broker, mode: 'thread' }), /selects mode 'remote'/);
  assert.throws(() => new Pool({ broker, workerData: 1 }), /workerData is not supported/);

  const pool = new Pool({ broker, brokerWait: 50 });
  t.after(() => pool.destroy());
  const refused = [
    pool.reload(),
    pool.broadcast(1),
    pool.run(1, { filename: 'other.js' }),
    pool.run(new SharedArrayBuffer(1)),
  ];
  await Promise.all(
    refused.map((call) => assert.rejects(call, { code: 'ERR_OFFLOOP_NOT_SUPPORTED' })),
  );
  const error = await pool.run(1).catch((thrown) => thrown);
  assert.equal(error.code, 'ERR_OFFLOOP_BROKER');
  assert.doesNotMatch(inspect([pool, pool.options, pool.stats(), error], { depth: 9 }), /sesame/);
});
