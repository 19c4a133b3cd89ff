// Usage: node peer-server.mjs '{"threads": 2, "perWorker": 50, "folder": "", "timeout": 0, "nice": 0}'
// What `offloop serve` does, on Node's http. Tasks run on Piscina, unless `threads` is 0.
import { pbkdf2 } from 'node:crypto';
import { createReadStream, readFile } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

const { threads, perWorker = 50, folder, timeout, nice = 0 } = JSON.parse(process.argv[2]);
const [CACHE_ENTRIES, WORTH_MOVING] = [5000, 32 << 10];

const pool =
  threads &&
  new (await import('piscina')).Piscina({
    filename: join(import.meta.dirname, 'peer-tasks.cjs'),
    minThreads: threads,
    maxThreads: threads,
    recordTiming: false,
    niceIncrement: nice,
    concurrentTasksPerWorker: perWorker,
  });

async function run(task, body) {
  const isJson = typeof body === 'string';
  const moved = !isJson && body.length >= WORTH_MOVING && body.length === body.buffer.byteLength;
  const output = await pool.run(
    { task, input: isJson ? JSON.parse(body) : body, moved },
    {
      transferList: moved ? [body.buffer] : undefined,
      signal: timeout ? AbortSignal.timeout(timeout) : undefined,
    },
  );
  return isJson ? JSON.stringify(output) : output;
}

// Two generations make the cheapest cache that forgets what is old.
let [recent, older] = [new Map(), new Map()];
const flights = new Map();

function call(task, body, send) {
  if (task === 'cached') {
    const hit = recent.get(body) ?? older.get(body);
    if (hit) return send(hit);
    return run(task, body).then((output) => {
      if (recent.size >= CACHE_ENTRIES / 2) [recent, older] = [new Map(), recent];
      recent.set(body, output);
      send(output);
    });
  }
  if (task !== 'coalesced') return run(task, body).then(send);
  if (!flights.has(body))
    flights.set(
      body,
      run(task, body).finally(() => flights.delete(body)),
    );
  return flights.get(body).then(send);
}

function callWithBody(task, request, send) {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const body = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
    call(task, request.headers['content-type'] === 'application/json' ? String(body) : body, send);
  });
}

const server = createServer((request, reply) => {
  const [path, input] = request.url.split('?input=');
  const send = (body) => reply.setHeader('Content-Type', 'text/plain').end(body);
  if (path === '/') send('hello world');
  else if (request.method === 'POST') callWithBody(path.slice(1), request, send);
  else if (path === '/pbkdf2') pbkdf2(input, 'salt', 600_000, 32, 'sha256', (_, key) => send(key));
  else if (input) call(path.slice(1), input, send);
  else if (path.startsWith('/large'))
    createReadStream(folder + path, { highWaterMark: 1 << 20 }).pipe(reply);
  else readFile(folder + path, (_, content) => send(content));
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 65_535 }, () =>
  console.log(`listening on http://127.0.0.1:${server.address().port}`),
);
