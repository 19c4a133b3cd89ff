import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { answer, check, checkFiles, linksTo, makeFolder, redirect, serve } from './support.mjs';

test("headers and credentials reach the target's origin alone", async (t) => {
  const other = await serve(t, { '*': '' });
  const site = await serve(t, {
    '/': linksTo(`${other.url}/a`, '/out', '/gone'),
    '/out': redirect(`${other.url}/b`),
  });
  const target = site.url.replace('//', '//me:s%40cret@');
  const report = await check([target, '--header', 'X-Token: t', '--concurrency', '1']);
  const secrets = ({ requests }) =>
    requests.map(({ headers }) => [headers['x-token'], headers.authorization]);
  assert.deepEqual(secrets(site), Array(3).fill(['t', `Basic ${btoa('me:s@cret')}`]));
  assert.deepEqual(secrets(other), Array(2).fill([undefined, undefined]));
  assert.doesNotMatch(JSON.stringify(report), /cret/);
});

test('a page from the web cannot lead to a file', async (t) => {
  const file = `file://${makeFolder(t, { 'a.html': '' })}/a.html`;
  const site = await serve(t, { '/': linksTo(file, '/out'), '/out': redirect(file) });
  assert.deepEqual((await check([site.url])).urls, [file, `${site.url}/out`]);
});

test('certificates are verified', async (t) => {
  const cwd = makeFolder(t, {});
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost';
  execFileSync('openssl', `${request} -keyout key -out cert`.split(' '), { cwd, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name)));
  const create = (handler) => createServer({ key, cert }, handler);
  const { port } = await serve(t, { '/': linksTo('/') }, { create });
  const visit = (host, ...args) => check([`https://${host}:${port}`, ...args], { cwd });
  assert.match((await visit('localhost')).broken[0].reason, /certificate/);
  assert.match((await visit('127.0.0.1', '--ca-file', 'cert')).broken[0].reason, /certificate/);
  assert.equal((await visit('localhost', '--ca-file', 'cert')).status, 0);
});

test('a page past the size limit, as sent or decompressed, fails the run', async (t) => {
  const site = await serve(t, {
    '/': linksTo('/bomb'),
    '/bomb': answer(200, { 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(40 << 20))),
  });
  const crawl = await check([site.url]);
  assert.deepEqual(crawl.incomplete, [`${site.url}/bomb: larger than --max-page-size`]);
  const files = { 'a.html': linksTo('#'), 'b.html': ' '.repeat(2000) };
  const folder = await checkFiles(t, files, ['.', '--max-page-size', '1K']);
  assert.deepEqual(folder.incomplete, ['b.html: larger than --max-page-size']);
  assert.deepEqual([crawl.status, folder.status], [1, 1]);
});

test('a small page that would take gigabytes or minutes is refused', async (t) => {
  const long = 'x'.repeat(16_000);
  const report = await checkFiles(t, {
    'a.html': `<base href="${long}/">${'<a href=x>'.repeat(300_000)}`,
    'b.md': `[r]: ${long}\n\n${'[r] '.repeat(300_000)}`,
    'c.md': 'www.a.b_'.repeat(300_000),
    'd.md': '[fine](#)',
  });
  assert.deepEqual(report.incomplete.sort(), [
    'a.html: its links add up to more than 256 MiB',
    'b.md: its links add up to more than 256 MiB',
    'c.md: more than 500 addresses without a space between them',
  ]);
});

test('links that take more than --max-memory stop the check', async (t) => {
  const files = Object.fromEntries([1, 2, 3].map((n) => [`${n}.html`, '<a href=#>'.repeat(1000)]));
  const report = await checkFiles(t, files, ['.', '--max-memory', '10K']);
  assert.deepEqual([report.status, report.pages], [1, 1]);
  assert.match(report.incomplete[0], /--max-memory/);
});

test('an endless site stops at --max-pages, which is no success', async (t) => {
  let next = 0;
  const site = await serve(t, {
    '*': (...call) => answer(200, {}, linksTo(`/${next++}`, `/${next++}`))(...call),
  });
  const report = await check([site.url, '--max-pages', '20']);
  assert.deepEqual([report.status, report.pages], [1, 20]);
  assert.match(report.incomplete[0], /limit of 20 pages/);
});

const hasNamespaces = spawnSync('unshare', ['-rnm', 'true']).status === 0;

test('public sites, in a network namespace', { skip: !hasNamespaces && 'no namespaces' }, (t) => {
  const hosts =
    '203.0.113.7 outer.test both.test -both.test\n10.1.2.3 inner.test both.test -both.test\n';
  const command = ['sh', '-c', 'mount --bind hosts /etc/hosts && exec "$0" "$1"', process.execPath];
  const script = fileURLToPath(new URL('public-sites.mjs', import.meta.url));
  const { status, stdout, stderr } = spawnSync('unshare', ['-rnm', ...command, script], {
    cwd: makeFolder(t, { hosts }),
    env: { ...process.env, NODE_TEST_CONTEXT: undefined },
  });
  assert.equal(status, 0, `${stdout}${stderr}`);
});
