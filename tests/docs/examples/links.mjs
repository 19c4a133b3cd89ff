import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { example } from '../example.mjs';
import { linesOf } from '../support.mjs';

const page = 'docs/links.md';

/** 12 pages with 340 links. The one on line 14 of index.html leads to `guide.html#ANCHOR`. */
function site(anchor) {
  const others = Array.from({ length: 10 }, (_, i) => `page${i}.html`);
  const links = (names) => names.map((name) => `<a href="${name}">text</a>\n`).join('');
  return {
    'public/index.html': `<!doctype html>\n<title>Home</title>\n\n${links([...others, `guide.html#${anchor}`])}`,
    'public/guide.html': `<h1 id="setup">Set-up</h1>${links(Array(319).fill('#setup'))}`,
    ...Object.fromEntries(others.map((name) => [`public/${name}`, links(['./'])])),
  };
}

const WEB_SERVER = `
  import { existsSync, readFileSync as read } from 'node:fs';
  import { createServer } from 'node:https';
  createServer({ key: read('tls/privkey.pem'), cert: read('tls/fullchain.pem') }, ({ url }, reply) => {
    const file = url.replace('/docs', 'public').replace(/\\/$/, '/index.html');
    if (existsSync(file)) reply.writeHead(200, { 'content-type': 'text/html' }).end(read(file));
    else reply.writeHead(404).end();
  }).listen(443, () => console.log('listening'));`;

const withoutTime = (report) => report.trim().replace(/ in [\d.]+ s/, '');

example(
  page,
  'each kind of target is checked',
  ['offloop links public/'],
  async (machine, block) => {
    machine.write({ ...site('setup'), 'server.js': WEB_SERVER });
    await machine.certify('example.org', 'tls');
    await machine.start('node server.js', /listening/);
    for (const report of await machine.type(block)) assert.match(report, /^12 pages, 340 links/);
    assert.match(readFileSync(machine.outside('links.xml'), 'utf8'), /<testsuite/);
  },
);

example(
  page,
  'the reports are as shown',
  ['offloop links public/', 'did you mean', '"unjudged"'],
  async (machine, block, text, json) => {
    machine.write(site('Setup'));
    const [command] = linesOf(block);
    assert.equal(withoutTime(await machine.run(command, 1)), withoutTime(text));
    assert.deepEqual(
      JSON.parse(await machine.run(`${command} --format json`, 1)),
      JSON.parse(json),
    );
  },
);
