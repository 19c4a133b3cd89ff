// npm install && offloop serve tasks.js
// curl -H 'Content-Type: text/markdown' --data-binary @README.md localhost:8000/html
import MarkdownIt from 'markdown-it';

// HTML in the source stays text, because anyone may send it.
const markdown = new MarkdownIt({ html: false, linkify: true });

/** @param {unknown} input */
function sourceOf(input) {
  if (typeof input === 'string') return input;
  if (input instanceof Uint8Array) return new TextDecoder().decode(input);
  const message = 'expected Markdown; send it with Content-Type: text/markdown';
  throw Object.assign(new TypeError(message), { code: 'ERR_OFFLOOP_INPUT' });
}

/** @param {unknown} input */
export function html(input) {
  return markdown.render(sourceOf(input));
}
html.cache = true;
html.contentType = 'text/html; charset=utf-8';

/**
 * The headings, as `[{level, text}, ...]`.
 * @param {unknown} input
 */
export function outline(input) {
  const tokens = markdown.parse(sourceOf(input), {});
  return tokens.flatMap(({ type, tag }, index) =>
    type === 'heading_open' ? [{ level: Number(tag[1]), text: tokens[index + 1].content }] : [],
  );
}
