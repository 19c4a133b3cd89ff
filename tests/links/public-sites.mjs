// safety.test.mjs runs this in a network namespace of its own, where every address is this machine.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { test } from 'node:test';
import { answer, check, gate, linksTo, redirect, serve } from './support.mjs';

assert.deepEqual(networkInterfaces(), {}, 'this file needs a new network namespace');
const ip = (command) => execFileSync('ip', command.split(' '), { env: { PATH: '/sbin:/bin' } });
const onPublic = { host: '203.0.113.7' };
ip('link set lo up');
for (const address of [onPublic.host, '10.1.2.3', '169.254.7.7']) ip(`addr add ${address} dev lo`);

test('a public page cannot lead to a private address', async (t) => {
  const inner = await serve(t, { '*': '' }, { host: '0.0.0.0' });
  const hosts = ['127.0.0.1', 'localhost', 'a.localhost', '0x7f.2', '0.0.0.0', '10.1.2.3'];
  hosts.push('169.254.7.7', '[::ffff:10.1.2.3]', 'inner.test');
  const links = hosts.map((host) => `http://${host}:${inner.port}/`);
  const site = await serve(
    t,
    { '/': linksTo(...links, '/out'), '/out': redirect(links[5]) },
    onPublic,
  );
  const report = await check([site.url]);
  assert.equal(report.unjudged.filter(({ reason }) => /^refused/.test(reason)).length, 10);
  assert.equal(inner.connections, 0);

  const proxy = await serve(t, { [`${site.url}/`]: linksTo(...links) });
  await check([site.url], { env: { http_proxy: proxy.url } });
  assert.deepEqual(proxy.log(), [`GET ${site.url}/`]);
});

test('a name with a public and a private address is reached on the public one', async (t) => {
  const inner = await serve(t, { '*': '' }, { host: '10.1.2.3' });
  const both = ['-both', 'both'].map((name) => `http://${name}.test:${inner.port}/`);
  const site = await serve(t, { '/': linksTo(...both) }, onPublic);
  const report = await check([`http://outer.test:${site.port}`, '--retries', '0']);
  assert.deepEqual([report.urls, inner.connections], [both, 0]);
});

test('a private page may lead to a private address, but not through a public one', async (t) => {
  const inner = await serve(t, { '*': '' }, { host: '10.1.2.3' });
  const outer = await serve(t, { '/': redirect(`${inner.url}/b`) }, onPublic);
  const site = await serve(t, { '/': linksTo(`${inner.url}/a`, outer.url) });
  assert.deepEqual((await check([site.url])).doubts, [`${outer.url}/`]);
  assert.deepEqual(inner.log(), ['HEAD /a']);
});

test('robots.txt holds on a public site, and not on loopback', async (t) => {
  const routes = {
    '/': linksTo('/open', '/closed'),
    '/robots.txt': redirect('/rules'),
    '/rules': answer(200, { 'content-type': 'text/plain' }, 'User-agent: *\nDisallow: /closed'),
    '/open': '',
  };
  const site = await serve(t, routes, onPublic);
  assert.deepEqual((await check([site.url])).doubts, [`${site.url}/closed`]);
  assert.deepEqual(site.log(), ['GET /', 'GET /open', 'GET /robots.txt', 'GET /rules']);
  assert.deepEqual((await check([site.url, '--ignore-robots'])).urls, [`${site.url}/closed`]);
  const local = await serve(t, routes);
  assert.deepEqual((await check([local.url])).urls, [`${local.url}/closed`]);
});

test('a crawl that robots.txt forbids entirely is no success', async (t) => {
  const routes = { '/': linksTo('/a'), '/robots.txt': 'User-agent: *\nDisallow: /' };
  const report = await check([(await serve(t, routes, onPublic)).url]);
  assert.equal(report.status, 1);
  assert.match(report.incomplete[0], /--ignore-robots/);
});

test('a host that is not loopback gets eight requests at once', async (t) => {
  const held = gate(8, 30);
  const page = linksTo(...Array(30).keys());
  const site = await serve(t, { '/': page, '/robots.txt': answer(404), '*': held }, onPublic);
  assert.equal((await check([site.url])).status, 0);
  assert.equal(held.most, 8);
});

test('a name that does not resolve is broken, unless a proxy knows it', async (t) => {
  const args = ['http://site.test/', '--retries', '0'];
  assert.equal((await check(args)).broken[0].reason, 'the host name does not resolve');
  const proxy = await serve(t, { 'http://site.test/': linksTo('#') });
  assert.equal((await check(args, { env: { http_proxy: proxy.url } })).status, 0);
});
