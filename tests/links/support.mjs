import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buildDir } from '../support/paths.mjs';

export const program = join(buildDir, 'offloop-links');

/** Runs the checker, with no proxy but those in `env`. The promise has the process as `child`. */
export function run(args, { cwd, env } = {}) {
  const options = { cwd, env: { PATH: process.env.PATH, ...env }, maxBuffer: 1 << 28 };
  let child;
  const done = new Promise((resolve) => {
    child = execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
  });
  return Object.assign(done, { child });
}

/** The JSON report and the exit status. `urls` and `doubts` are the distinct addresses. */
export async function check(args, options) {
  const { status, stdout, stderr } = await run([...args, '--format', 'json'], options);
  if (stderr) throw new Error(stderr);
  const report = JSON.parse(stdout);
  const distinct = (entries) => [...new Set(entries.map((entry) => entry.url))];
  return { ...report, status, urls: distinct(report.broken), doubts: distinct(report.unjudged) };
}

export function makeFolder(t, files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'offloop-links-')));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function checkFiles(t, files, args = ['.']) {
  return check([...args, '--no-external'], { cwd: makeFolder(t, files) });
}

export const linksTo = (...links) => links.map((link) => `<a href="${link}">`).join('\n');

export const answer =
  (status, headers = {}, body = '') =>
  (request, response) =>
    response.writeHead(status, { 'content-type': 'text/html', ...headers }).end(body);

export const redirect = (location) => answer(302, { location });

/** Serves `routes`: HTML or handlers, by path, with `*` for the rest. Logs every request. */
export async function serve(t, routes, { host = '127.0.0.1', create = createServer } = {}) {
  const site = { routes, requests: [], connections: 0 };
  const server = create((request, response) => {
    site.requests.push(request);
    const route = routes[request.url] ?? routes['*'] ?? answer(404);
    (typeof route === 'function' ? route : answer(200, {}, route))(request, response);
  });
  server.on('connection', () => site.connections++);
  await once(server.listen(0, host), 'listening');
  t.after(() => server.close().closeAllConnections());
  site.port = server.address().port;
  site.url = `http://${host}:${site.port}`;
  site.log = () => site.requests.map(({ method, url }) => `${method} ${url}`).sort();
  return site;
}

/** A handler that answers only while `limit` requests wait, or all of `total` have come. */
export function gate(limit, total) {
  const waiting = [];
  const handler = (request, response) => {
    handler.most = Math.max(handler.most, waiting.push(response));
    if (--total === 0) waiting.splice(0).forEach((each) => each.end());
    // The pause gives a client that would pass the limit the time to do so.
    else if (waiting.length === limit) setTimeout(() => waiting.pop()?.end(), 5);
  };
  return Object.assign(handler, { most: 0 });
}
