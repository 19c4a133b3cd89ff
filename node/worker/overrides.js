// Has Node's loaders take other text for some files than the disk holds.
'use strict';

const fs = require('node:fs');
const Module = require('node:module');
const { pathToFileURL } = require('node:url');
const { textOf } = require('./sources');

// A compiler's hook comes after this one, and must get the text to compile. A loader that reads the
// disk regardless is corrected afterwards. Without a source, CommonJS goes to the compilers of `require`.
const ESM_HOOKS = `
  let files;
  export const initialize = (data) => void (files = new Map(data));
  export async function load(url, context, next) {
    if (!files.has(url)) return next(url, context);
    const { text, onDisk } = files.get(url);
    const loaded = await next(url, { ...context, source: text });
    const isUncompiled = loaded.format === 'commonjs' && !/[.]c?js$/.test(url);
    if (isUncompiled) return { ...loaded, source: undefined };
    return String(loaded.source) === onDisk ? { ...loaded, source: text } : loaded;
  }`;

/** @type {Map<unknown, {text: string, onDisk: string | undefined}>} By path, while a load lasts. */
const overrides = new Map();
let isPatched = false;

function patchRequire() {
  isPatched = true;
  const prototype = /** @type {any} */ (Module.prototype);
  const [compile, read] = [prototype._compile, /** @type {Function} */ (fs.readFileSync)];
  /** @type {(this: unknown, source: string, path: string, ...rest: unknown[]) => unknown} */
  prototype._compile = function (source, path, ...rest) {
    const override = overrides.get(path);
    return compile.call(this, source === override?.onDisk ? override.text : source, path, ...rest);
  };
  /** @type {(path: unknown, encoding: unknown) => unknown} */
  const readOverridden = (path, encoding) =>
    (encoding === 'utf8' ? overrides.get(path)?.text : undefined) ?? read(path, encoding);
  Object.assign(fs, { readFileSync: readOverridden });
}

/**
 * @template T
 * @param {[path: string, text: string][]} texts
 * @param {() => Promise<T>} load
 */
async function withOverrides(texts, load) {
  if (!isPatched) patchRequire();
  for (const [path, text] of texts) overrides.set(path, { text, onDisk: textOf(path) });
  const data = texts.map(([path]) => [pathToFileURL(path).href, overrides.get(path)]);
  Module.register(`data:text/javascript,${encodeURIComponent(ESM_HOOKS)}`, { data });
  try {
    return await load();
  } finally {
    for (const [path] of texts) overrides.delete(path);
  }
}

module.exports = { withOverrides };
