// With SCREENSHOTS set to a folder, the status page is saved there in each layout.
/* global document, EventSource */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { chromium } from 'playwright-core';
import { load, serve, tasks } from './server.mjs';

const oddName = '<img src=x onerror="alert(1)">\\é';
const browser = await chromium.launch({
  executablePath:
    process.env.CHROMIUM ??
    execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim(),
  args: [
    '--disable-quic',
    '--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP plain.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1',
  ],
});
after(() => browser.close());

async function open(t, url, options) {
  const page = await browser.newPage(options);
  t.after(() => page.close());
  page.complaints = [];
  page.on('pageerror', (error) => page.complaints.push(error.message));
  page.on(
    'console',
    (message) => message.type() === 'error' && page.complaints.push(message.text()),
  );
  await page.goto(url);
  return page;
}

async function tryTask(page, task, input) {
  await page.getByLabel(/^Task/).selectOption(task);
  await page.getByLabel(/^Input/).fill(input);
  await page.getByRole('button', { name: 'Run' }).click();
  await page.locator('#outcome.good, #outcome.bad').waitFor();
  return page.locator('#result').textContent();
}

test('the status page shows live figures in every layout, and needs nothing from outside', async (t) => {
  const server = await serve(t, tasks, ['--workers=2']);
  const traffic = load(3, (number) =>
    server.send(['/nap', '/version', '/nap', '/reject'][number % 4]),
  );
  const page = await open(t, `${server.url}/_offloop`);
  await page.locator('#throughput .legend', { hasText: /completed [1-9]/ }).waitFor();
  await page.locator('#latency .legend', { hasText: /run p99 \d+.* .s/ }).waitFor();
  await page.locator('#throughput path.series-0[d*=L]').waitFor({ state: 'attached' });
  assert.equal(await page.locator('#workers tbody tr').count(), 2);
  assert.equal(await page.locator('#tasks tbody tr').count(), (await server.status()).tasks.length);
  assert.equal(await tryTask(page, oddName, '<img src=y>'), '<img src=y>');
  assert.equal(await page.locator('#tasks td').getByText(oddName).count(), 1);
  assert.equal(await page.locator('img').count(), 0);

  if (process.env.SCREENSHOTS) await page.waitForTimeout(12_000);
  const backgrounds = new Set();
  for (const [layout, colorScheme, width] of [
    ['light', 'light', 1200],
    ['dark', 'dark', 1200],
    ['narrow', 'light', 360],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, layout);
    backgrounds.add(
      await page.evaluate(
        () => document.defaultView.getComputedStyle(document.body).backgroundColor,
      ),
    );
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${layout}.png`),
        fullPage: true,
      });
  }
  assert.equal(backgrounds.size, 2);
  assert.deepEqual(page.complaints, []);
  await traffic.stop();
  server.child.kill('SIGTERM');
  await page.locator('#state.bad').waitFor();
});

test('the status page works with the token as its password', async (t) => {
  const server = await serve(t, tasks, [], { env: { OFFLOOP_TOKEN: 'sesame' } });
  const page = await open(t, `${server.url.replace('//', '//me:sesame@')}/_offloop/`);
  assert.equal(await tryTask(page, 'reject', '<b>x'), 'bad <b>x\n');
});

test('a page on another site calls no task, unless --cors names it', async (t) => {
  const other = createServer((_, reply) =>
    reply.setHeader('Content-Type', 'text/html').end('<body>'),
  );
  await once(other.listen(0, '127.0.0.1'), 'listening');
  t.after(() => other.close());
  const origin = `http://localhost:${other.address().port}`;
  const [closed, opened] = [await serve(t, tasks), await serve(t, tasks, ['--cors', origin])];
  const page = await open(t, origin);

  await page.evaluate(async (url) => {
    const image = Object.assign(document.createElement('img'), { src: `${url}/note` });
    await Promise.allSettled([
      image.decode(),
      fetch(`${url}/note`, { method: 'POST', mode: 'no-cors', body: 'a' }),
    ]);
  }, closed.url);
  assert.match(await closed.text('/_offloop/metrics'), /status="4xx"} 2\n/);

  const outcome = await page.evaluate(async (url) => {
    const reply = await fetch(`${url}/echo`, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: '1',
    });
    const seen = [await reply.text()];
    const events = new EventSource(`${url}/pieces?input=2`);
    events.onmessage = ({ data }) => seen.push(data.trim());
    await new Promise((resolve) =>
      events.addEventListener('result', ({ data }) => resolve(seen.push(data))),
    );
    return seen;
  }, opened.url);
  assert.deepEqual(outcome, ['1', '0', '1', 'done']);

  assert.equal((await page.goto(`http://rebound.test:${closed.target.port}/note`)).status(), 403);
  assert.equal((await closed.status()).completed, 0);
});

// A browser sends no Sec-Fetch-Site to this name, as to any other machine over plain HTTP.
test("a page that hides its referrer calls no task, and the server's own page does", async (t) => {
  const server = await serve(t, tasks, ['--allow-host', 'plain.test', '--fallback', 'a page']);
  const url = `http://plain.test:${server.target.port}`;
  const other = await open(t, server.url);
  await other.evaluate(async (src) => {
    const referrerPolicy = 'no-referrer';
    const load = (tag) =>
      new Promise((onload) => {
        const element = document.createElement(tag);
        document.body.append(Object.assign(element, { referrerPolicy, onload, onerror: onload }));
        element.src = `${src}?${tag}`;
      });
    await Promise.all(['img', 'script'].map(load));
    for (const method of ['GET', 'HEAD'])
      await fetch(src, { method, referrerPolicy, mode: 'no-cors' }).catch(() => {});
  }, `${url}/note`);
  assert.match(await server.text('/_offloop/metrics'), /status="4xx"} 4\n/);
  assert.equal((await server.status()).completed, 0);

  const own = await open(t, url);
  assert.equal(await own.evaluate(async () => (await fetch('/echo?input=1')).text()), '1');
  assert.equal(await tryTask(await open(t, `${url}/_offloop/`), 'echo', '2'), '2');
});
