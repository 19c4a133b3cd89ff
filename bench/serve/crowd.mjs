// Many connections that are all open before the load begins, which wrk cannot arrange.
import { once } from 'node:events';
import { connect } from 'node:net';
import { median, treeUsage } from '../support/index.mjs';
import { seconds, withServer } from './servers.mjs';

const get = (path) => Buffer.from(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n\r\n`);

async function openUsed({ url }) {
  const socket = connect(new URL(url).port, '127.0.0.1');
  socket.write(get('/'));
  await once(socket, 'data');
  return socket;
}

export async function withConnections(server, count, action) {
  const sockets = [];
  while (sockets.length < count)
    sockets.push(...(await Promise.all(Array.from({ length: 100 }, () => openUsed(server)))));
  const result = await action(sockets);
  for (const socket of sockets) socket.resetAndDestroy();
  return result;
}

/** The seconds until each socket has had a reply to one request. */
function burst(sockets, request) {
  const started = performance.now();
  return new Promise((resolve, reject) => {
    let left = sockets.length;
    const onReply = (reply) => {
      if (reply.toString('latin1', 9, 12) !== '200') reject(new Error(String(reply)));
      if (--left === 0) resolve((performance.now() - started) / 1000);
    };
    for (const socket of sockets) socket.once('data', onReply).write(request);
  });
}

/** Like `measure`, but all connections ask at once, again and again, and the median round counts. */
export function measureBursts(launch, { path, crowd }) {
  const run = async ({ pid }, sockets) => {
    await burst(sockets, get(path));
    const before = treeUsage(pid).cpuSeconds;
    const rounds = [];
    for (const end = performance.now() + 1000 * seconds; performance.now() < end;)
      rounds.push(await burst(sockets, get(path)));
    const { cpuSeconds, pssBytes } = treeUsage(pid);
    const cpuUs = (1e6 * (cpuSeconds - before)) / (crowd * rounds.length);
    return { perSecond: crowd / median(rounds), cpuUs, mebibytes: pssBytes / 2 ** 20 };
  };
  return withServer(launch, (server) =>
    withConnections(server, crowd, (sockets) => run(server, sockets)),
  );
}
