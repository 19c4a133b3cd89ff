// 198 links with uneven delays, one of them broken: how near is the checker to an ideal queue?
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { printTable, quick, ratio } from '../support/index.mjs';
import { leaveNetwork, measureOffloop } from './support.mjs';

leaveNetwork();
const totalMilliseconds = quick ? 3000 : 12_850;
const brokenLink = 77;

// Most answers are quick, and a few take some twenty times as long.
let seed = 1;
const weights = Array.from({ length: 198 }, () => {
  seed = (seed * 48271) % 2147483647;
  return 1 + 20 * (seed / 2147483647) ** 6;
});
const scale = totalMilliseconds / weights.reduce((sum, weight) => sum + weight);
const delays = weights.map((weight) => Math.round(weight * scale));

const server = createServer((request, response) => {
  if (request.url === '/') {
    response.setHeader('content-type', 'text/html');
    response.end(delays.map((_, i) => `<a href="/${i}">`).join('\n'));
    return;
  }
  const link = Number(request.url.slice(1));
  response.statusCode = link === brokenLink ? 404 : 200;
  response.setHeader('content-type', 'text/plain');
  setTimeout(() => response.end('text'), delays[link]);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${server.address().port}/`;

/** Each link, in the page's order, takes the first slot that is free, and nothing else costs time. */
function idealSeconds(concurrency) {
  const slots = Array(concurrency).fill(0);
  for (const delay of delays) slots[slots.indexOf(Math.min(...slots))] += delay;
  return Math.max(...slots) / 1000;
}

async function secondsInBatches(size) {
  const started = performance.now();
  const links = [...delays.keys()];
  while (links.length > 0)
    await Promise.all(links.splice(0, size).map(async (i) => (await fetch(url + i)).text()));
  return (performance.now() - started) / 1000;
}

const row = (name, seconds, ideal) => [name, seconds, ideal, ratio(seconds, ideal)];
const inBatches = async () =>
  row('fetch, in batches of 10', await secondsInBatches(10), idealSeconds(10));

async function withConcurrency(concurrency) {
  const { seconds, report } = await measureOffloop([url, '--concurrency', String(concurrency)]);
  assert.deepEqual([report.links, report.broken.length], [delays.length, 1]);
  return row(`offloop, concurrency ${concurrency}`, seconds, idealSeconds(concurrency));
}

// The long runs do little but wait, so they share the time.
const rows = await Promise.all([inBatches(), ...[1, 2, 4, 6].map(withConcurrency)]);
for (const concurrency of [8, 10, 20, 64]) rows.push(await withConcurrency(concurrency));
server.close().closeAllConnections();
printTable('198 links with uneven delays', ['', 'seconds', 'ideal queue', 'of ideal'], rows);
