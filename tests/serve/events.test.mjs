import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request } from 'node:http';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { get, serve, tasks, until } from './server.mjs';

const headers = { Accept: 'text/event-stream' };
const setups = [['--mode=process'], ['--mode=thread'], ['--mode=loop'], ['--cluster=2']];

for (const flags of setups) {
  test(`a slow reader pauses the task, and gets every piece in order (${flags})`, async (t) => {
    const server = await serve(t, tasks, flags);
    const asking = request({ ...server.target, path: '/pieces?input=3000', headers }).end();
    const [reply] = await once(asking, 'response');
    assert.equal(reply.headers['content-type'], 'text/event-stream');
    await sleep(300);
    assert.doesNotMatch(server.stdout, /sent/);
    const events = Buffer.concat(await reply.toArray())
      .toString()
      .split('\n\n');
    assert.deepEqual(events.splice(-2), ['event: result\ndata: done\nid: end', '']);
    assert.deepEqual(
      events.map((event) => Number(event.slice('data:'.length))),
      [...Array(3000).keys()],
    );
  });

  test(`a reader that leaves stops its paused task, and no worker (${flags})`, async (t) => {
    const server = await serve(t, tasks, flags);
    const socket = await server.socket();
    socket.write(get('/pieces?input=1000000000', 'Accept: text/event-stream\r\n'));
    await once(socket, 'data');
    socket.pause();
    await sleep(100);
    socket.destroy();
    await until(() => /sent \d+\n/.test(server.stdout));
    assert.equal((await server.status()).restarts, 0);
  });
}

test('a failure keeps its status until the stream begins, and is an event afterwards', async (t) => {
  const server = await serve(t, tasks);
  assert.equal((await server.send('/reject', { headers })).status, 400);
  assert.match(
    await server.text('/emit?input=a', { headers }),
    /^data: a\n\nevent: error\ndata: {"status":500,"message":"the task failed[^"]*"}\nid: end\n\n$/,
  );
});

test('no output can forge an event, and bytes arrive whole', async (t) => {
  const server = await serve(t, tasks);
  const echo = (type, body) =>
    server.text('/echo', { headers: { ...headers, 'Content-Type': type }, body });
  assert.equal(
    await echo('text/plain', 'a\r\n\nevent: error\r b\n'),
    'event: result\ndata: a\ndata: \ndata: event: error\ndata:  b\ndata: \nid: end\n\n',
  );
  for (const body of [Buffer.from([0xff, 0, 1, 2]), Buffer.from('a\rb')])
    assert.equal(
      await echo('image/png', body),
      `event: result-base64\ndata: ${body.toString('base64')}\nid: end\n\n`,
    );
});

test('only a client that asks gets events, and a finished stream does not run again', async (t) => {
  const server = await serve(t, tasks);
  for (const Accept of ['*/*', 'text/event-stream;q=0.0, text/plain;q=1'])
    assert.equal(await server.text('/pieces?input=3', { headers: { Accept } }), 'done');
  const again = await server.send('/note', { headers: { ...headers, 'Last-Event-ID': 'end' } });
  assert.equal(again.status, 204);
  assert.match(
    await server.raw(
      'GET /echo?input=a HTTP/1.0\r\nConnection: keep-alive\r\nAccept: text/event-stream\r\n\r\n',
    ),
    /Connection: close[^]*\r\n\r\nevent: result\ndata: a\nid: end\n\n$/,
  );
});
