// Generated things to check. Each function writes a folder and returns its path.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratchFolder } from '../support/index.mjs';

const PROSE =
  'Some words of *ordinary* prose, with `code` in them, stand between the links. '.repeat(3);
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

function write(files) {
  const folder = scratchFolder();
  for (const [name, text] of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export const tinyFile = () => write([['README.md', '# Title\n\n[Back](#title)\n']]);

/** Ten sections a page, each with a link to a section of another. The first `broken` are misspelt. */
export function markdownTree(pages, broken = 0) {
  const pathOf = (page) => `part${page % 50}/page${page}.md`;
  const section = (page, i) => {
    const other = pathOf((page * 7 + i * 131) % pages);
    return `## Section ${i}\n\n${PROSE}[More](../${i < broken ? other.replace('page', 'pgae') : other}#section-${i}).\n`;
  };
  return write(
    times(pages, (page) => [pathOf(page), times(10, (i) => section(page, i)).join('\n')]),
  );
}

export function hugeHtml(sections) {
  const section = (i) =>
    `<h2 id="s${i}">Section</h2>\n<p>${PROSE}<a href="#s${(i * 7) % sections}">More</a>.</p>`;
  return write([['index.html', times(sections, section).join('\n')]]);
}

export function hugeMarkdown(sections) {
  const section = (i) => `## Section ${i}\n\n${PROSE}[More](#section-${(i * 7) % sections}).\n`;
  return write([['README.md', times(sections, section).join('\n')]]);
}

/** Every address in 127.0.0.0/8 is this machine. */
export function listOfLinks(hosts, linksEach, port) {
  const address = (host) => `http://127.0.${1 + (host >> 7)}.${1 + (host % 128)}:${port}`;
  const item = (i) => `- [A project](${address(i % hosts)}/any/${i})`;
  return write([['README.md', times(hosts * linksEach, item).join('\n')]]);
}
