// Finds and reads the project's own files that a task file is made of.
'use strict';

const { readFileSync } = require('node:fs');
const { createRequire } = require('node:module');
const { dirname, isAbsolute } = require('node:path');
const { fileURLToPath } = require('node:url');

const PACKAGE = `${dirname(__dirname)}/`;
const STATIC_IMPORT = /\b(?:from|import) ?['"](?!node:|offloop['"])([^'"\n]+)['"]/g;
/** But not in a type, as JSDoc has them. */
const DYNAMIC_IMPORT = /(?<![{<|] ?|typeof )\bimport\((?!['"]node:)/;

/** @param {string} path */
function isProjects(path) {
  return isAbsolute(path) && !path.startsWith(PACKAGE) && !/\/node_modules\/|\.node$/.test(path);
}

/** @param {string} path */
function textOf(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return undefined;
  }
}

/** @param {string} address */
const pathAt = (address) => (address.startsWith('file:') ? fileURLToPath(address) : address);

/** Only the debugger knows every ES module of a thread, but it takes as long as a worker's start. */
function parsedFiles() {
  /** @type {string[]} */
  const paths = [];
  // Node's permission model forbids it.
  if (!process.features.inspector || process.permission) return paths;
  const session = new (require('node:inspector').Session)();
  session.connect();
  session.on('Debugger.scriptParsed', ({ params }) => paths.push(pathAt(params.url)));
  session.post('Debugger.enable');
  session.disconnect();
  return paths;
}

/** Make it before the file loads, and call `complete` afterwards. */
class Sources {
  /** @type {Map<string, string>} By path. */
  texts = new Map();
  #requiredBefore = new Set(Object.keys(require.cache));
  #hasUnknownImports = false;

  /** @param {string} file */
  constructor(file) {
    this.#add(file);
    for (const [path, text] of this.texts) {
      if (DYNAMIC_IMPORT.test(text)) this.#hasUnknownImports = true;
      for (const [, specifier] of text.matchAll(STATIC_IMPORT)) this.#follow(path, specifier);
    }
  }

  /** @param {string} path */
  #add(path) {
    const text = this.texts.get(path) ?? textOf(path);
    if (text !== undefined) this.texts.set(path, text);
  }

  /**
   * @param {string} importer
   * @param {string} specifier
   */
  #follow(importer, specifier) {
    try {
      const path = createRequire(importer).resolve(pathAt(specifier));
      if (isProjects(path)) this.#add(path);
    } catch (error) {
      const isPackage = /** @type {any} */ (error).code === 'ERR_PACKAGE_PATH_NOT_EXPORTED';
      if (!isPackage) this.#hasUnknownImports = true;
    }
  }

  complete() {
    const required = Object.keys(require.cache).filter((path) => !this.#requiredBefore.has(path));
    const imported = this.#hasUnknownImports ? parsedFiles() : [];
    for (const path of [...required, ...imported]) if (isProjects(path)) this.#add(path);
  }
}

module.exports = { PACKAGE, Sources, isProjects, pathAt, textOf };
