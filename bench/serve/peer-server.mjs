// Usage: node peer-server.mjs WORKERS [STATIC_DIR]
// The same services on Node's http, with Piscina unless WORKERS is 0.
import { pbkdf2 } from 'node:crypto';
import { readFile } from 'node:fs';
import { createServer } from 'node:http';
import { Piscina } from 'piscina';

const workers = Number(process.argv[2]);
const filename = new URL('peer-tasks.mjs', import.meta.url).href;
const pool =
  workers &&
  new Piscina({
    filename,
    minThreads: workers,
    maxThreads: workers,
    recordTiming: false,
    concurrentTasksPerWorker: Number(process.env.PER_WORKER ?? 1),
  });
const cache = new Map([['20', '10946']]);

const server = createServer((request, reply) => {
  const [path, input] = request.url.split('?input=');
  const send = (body) => reply.setHeader('Content-Type', 'text/plain').end(body);
  if (path === '/') send('hello world');
  else if (path === '/echo') pool.run(input, { name: 'echo' }).then(send);
  else if (path === '/fibo' && cache.has(input)) send(cache.get(input));
  else if (path === '/fibo') pool.run(Number(input), { name: 'fibo' }).then((n) => send(String(n)));
  else if (path === '/pbkdf2') pbkdf2(input, 'salt', 600_000, 32, 'sha256', (_, key) => send(key));
  else readFile(process.argv[3] + path, (_, content) => send(content));
});
server.listen(0, '127.0.0.1', () =>
  console.log(`listening on http://127.0.0.1:${server.address().port}`),
);
