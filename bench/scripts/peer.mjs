// Node's http in front of Piscina, with a Map as its cache.
import { createServer } from 'node:http';
import { Piscina } from 'piscina';

const pool = new Piscina({
  filename: new URL('tasks.mjs', import.meta.url).href,
  name: 'total',
  minThreads: 2,
  maxThreads: 2,
  concurrentTasksPerWorker: 50,
  recordTiming: false,
});
const cache = new Map();

function reply(response, json) {
  response.writeHead(200, { 'content-type': 'application/json', 'content-length': json.length });
  response.end(json);
}

const server = createServer((request, response) => {
  let body = '';
  request.on('data', (chunk) => (body += chunk));
  request.on('end', () => {
    const caches = request.url === '/cached';
    if (caches && cache.has(body)) return reply(response, cache.get(body));
    pool.run(JSON.parse(body)).then((result) => {
      const json = JSON.stringify(result);
      if (caches) cache.set(body, json);
      reply(response, json);
    });
  });
});
server.listen(0, '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
