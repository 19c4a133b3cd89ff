// The project's Markdown pages, and the code that they show.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { rootDir } from '../support/paths.mjs';

const FENCED = /^( *)```(\S*)\n([^]*?)^\1```$/gm;
const INDENTED = /(?<=\n\n)(?: {4}.*\n)+/g;

const read = (page) => readFileSync(join(rootDir, page), 'utf8');
const filesIn = (folder) => readdirSync(join(rootDir, folder)).map((name) => join(folder, name));
const folders = (parent) =>
  readdirSync(join(rootDir, parent), { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(parent, entry.name));

export const pages = ['.', 'docs', ...folders('examples')]
  .flatMap(filesIn)
  .filter((file) => file.endsWith('.md'));

/** The page without its fenced blocks, with every line in its place. */
const proseOf = (page) => read(page).replace(FENCED, (block) => block.replace(/.+/g, ''));

/** Each block has its `language`, its `text` and its `place`, as in README.md:12. */
export function blocksOf(page) {
  const block = ({ input, index }, language, text, indent) => ({
    place: `${page}:${input.slice(0, index).split('\n').length}`,
    language,
    text: text.replace(new RegExp(`^${indent}`, 'gm'), ''),
  });
  return [
    ...[...read(page).matchAll(FENCED)].map((match) => block(match, match[2], match[3], match[1])),
    ...[...proseOf(page).matchAll(INDENTED)].map((match) => block(match, '', match[0], '    ')),
  ];
}

/** The code between single backticks that matches `pattern`. */
export function inlineCode(page, pattern) {
  const spans = [...proseOf(page).matchAll(/`([^`]+)`/g)].map(([, code]) => code);
  return spans.map((code) => code.replace(/\s+/g, ' ')).filter((code) => pattern.test(code));
}

/** Cuts a block at comments such as `// tasks.js`. What comes before the first is named `first`. */
export function filesOf(text, first) {
  const [head, ...rest] = text.split(/^\/\/ ([\w.-]+\.\w+)\n/m);
  const files = head.trim() ? { [first]: head } : {};
  while (rest.length > 0) files[rest.shift()] = rest.shift();
  return files;
}

/**
 * The commands of a shell block. In a session with `$ ` prompts, the lines that follow one are its
 * `output`; elsewhere a command may have a `comment`.
 */
export function commandsOf(text) {
  if (text.startsWith('$ ')) {
    const parts = text.split(/^\$ (.*)\n/m).slice(1);
    return parts.flatMap((line, i) => (i % 2 ? [] : { line, output: parts[i + 1].trim() }));
  }
  const lines = text.replaceAll('\\\n', '').split('\n');
  const commands = lines
    .map((line) => line.split(/(?:^| +)# /))
    .filter(([line]) => line.trim())
    .map(([line, comment]) => ({ line, comment }));
  assert.notEqual(commands.length, 0);
  return commands;
}
