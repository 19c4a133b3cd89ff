// `offloop links` on a site that fails at random, while the checker is stopped now and then. Its
// report must name exactly the missing files, and only a failure may make it ask twice.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { program } from '../links/support.mjs';
import { randomSource } from './plan.mjs';
import { descriptorsOf, stop } from './processes.mjs';

const LINKS = 50;
/** A connection for each of its 64 requests at once, as many kept for reuse, and its own few. */
const MOST_DESCRIPTORS = 2 * 64 + 32;

const failures = {
  reset: (response) => response.socket.resetAndDestroy(),
  hangUp: (response) => response.socket.destroy(),
  busy: (response) => response.writeHead(503, { 'retry-after': 0, 'content-length': 0 }).end(),
  error: (response) => response.writeHead(500, { 'content-length': 0 }).end(),
  cutShort: (response) =>
    response.socket.end(
      response.req.method === 'HEAD'
        ? 'HTTP/1.1 2'
        : 'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<a href=cut>',
    ),
};

/** Address N is a page that links to the next fifty of a tree, or a leaf, which may be missing. */
function drawSite(seed, total) {
  const random = randomSource(seed);
  const isPage = (number) => number * LINKS + 1 < total;
  const draw = (value) => Uint8Array.from({ length: total }, (_, number) => value(number));
  return {
    isPage,
    pathOf: (number) => `/${number}.${isPage(number) ? 'html' : 'png'}`,
    isMissing: draw((number) => !isPage(number) && random.oneIn(100)),
    failuresLeft: draw((number) => (random.oneIn(isPage(number) ? 10 : 100) ? 1 + random(2) : 0)),
  };
}

export async function crawl(scene, { seed, calls }) {
  const { isPage, pathOf, isMissing, failuresLeft } = drawSite(seed, calls);
  const random = randomSource(seed);
  const answers = new Uint8Array(calls);
  const [faults, injected] = [[], {}];
  const count = (kind) => (injected[kind] = (injected[kind] ?? 0) + 1);

  const server = createServer({ keepAliveTimeout: 0 }, ({ url }, response) => {
    const number = parseInt(url.slice(1));
    if (url !== pathOf(number)) faults.push(`${url} was asked for, and no whole page links to it`);
    if (failuresLeft[number] > 0) {
      const kind = random.pick(Object.keys(failures));
      failuresLeft[number]--;
      count(kind);
      return failures[kind](response);
    }
    answers[number]++;
    let body = '';
    for (let link = number * LINKS + 1; link <= (number + 1) * LINKS && link < calls; link++)
      body += `<${isPage(link) ? 'a href' : 'img src'}="${pathOf(link)}">\n`;
    const type = isPage(number) ? 'text/html' : 'image/png';
    const headers = { 'content-type': type, 'content-length': body.length };
    response.writeHead(isMissing[number] ? 404 : 200, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;

  const flags = [origin + pathOf(0), '--no-external', '--ignore-robots', '--timeout', '120s'];
  const checker = scene.start([program, ...flags, '--format', 'json']);
  let descriptors = 0;
  while (await Promise.race([sleep(random(400), true), checker.ended.then(() => false)])) {
    descriptors = Math.max(descriptors, descriptorsOf(checker.pid));
    count('stop');
    await stop(checker.pid, random.pick([1, 5, 20, 150]));
  }
  server.close().closeAllConnections();

  const report = JSON.parse(checker.out);
  for (const doubt of [...report.unjudged, ...report.incomplete])
    faults.push(JSON.stringify(doubt));
  const broken = new Map(report.broken.map(({ url, reason }) => [url, reason]));
  for (let number = 0; number < calls; number++) {
    const url = origin + pathOf(number);
    if (broken.has(url) !== Boolean(isMissing[number]))
      faults.push(`${url} is wrongly reported as ${broken.get(url) ?? 'fine'}`);
    // A GET confirms what a HEAD did not find.
    if (answers[number] === 0 || answers[number] > 1 + isMissing[number])
      faults.push(`${url} was answered ${answers[number]} times`);
  }
  if (report.links !== calls - 1) faults.push(`${report.links} of ${calls - 1} links were seen`);
  if (descriptors > MOST_DESCRIPTORS) faults.push(`${descriptors} descriptors were open at once`);
  const outcomes = { ok: calls - broken.size, broken: broken.size };
  return { faults, outcomes, injected, descriptors: `at most ${descriptors}` };
}
