// Generated sites of growing size: the cost of a page should stay the same.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { printTable, quick, scratchFolder } from '../support/index.mjs';
import { leaveNetwork, measureOffloop } from './support.mjs';

leaveNetwork();
const pathOf = (page) => `/${page % 100}/${page}.html`;

/** The first two links make a tree that reaches every page. */
function render(page, pages) {
  const others = [
    2 * page + 1,
    2 * page + 2,
    ...[3, 5, 7, 11, 13, 17, 19, 23].map((n) => n * page),
  ];
  const section = (other, i) =>
    `<h2 id="s${i}">Section</h2>\n<p>Some text, and <a href="${pathOf(other % pages)}#s${i}">more</a>.`;
  return others.map(section).join('\n');
}

function writeSite(pages) {
  const folder = scratchFolder();
  for (let i = 0; i < 100; i++) mkdirSync(join(folder, String(i)));
  for (let page = 0; page < pages; page++)
    writeFileSync(folder + pathOf(page), render(page, pages));
  return folder;
}

async function crawl(pages) {
  const server = createServer((request, response) => {
    response.setHeader('content-type', 'text/html');
    response.end(render(parseInt(request.url.split('/')[2] ?? 0), pages));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const result = await measureOffloop([`http://127.0.0.1:${server.address().port}/`]);
  server.close();
  return result;
}

const rows = [];
for (const [name, check] of [
  ['folder', (pages) => measureOffloop([writeSite(pages)])],
  ['crawl', crawl],
]) {
  for (const pages of quick ? [1000, 10_000] : [1000, 10_000, 100_000]) {
    const { seconds, cpuSeconds, megabytes, report } = await check(pages);
    assert.ok(report.pages >= pages && report.broken.length === 0);
    rows.push([name, pages, seconds, cpuSeconds, megabytes, (seconds / pages) * 1e6]);
  }
}
const headings = ['target', 'pages', 'seconds', 'CPU seconds', 'MB', 'µs a page'];
printTable('Generated sites with ten links a page', headings, rows);
