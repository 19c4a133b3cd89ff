import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { buildDir, rootDir } from '../support/paths.mjs';

// What a user's shell has: nothing of this test run, or of the npm that may have started it.
const userEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) =>
      !/^(OFFLOOP_|NODE_TEST_|npm_(package|lifecycle)_|npm_config_local_prefix)/.test(name),
  ),
);

/** Runs a program to its end and returns its output. A failure's message has all it printed. */
export async function run(cwd, [program, ...args], env = {}) {
  const options = { cwd, env: { ...userEnvironment, ...env }, timeout: 280_000 };
  try {
    return (await promisify(execFile)(program, args, options)).stdout.trim();
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`);
  }
}

export function npm(cwd, args, env) {
  return run(cwd, ['npm', ...args, '--prefer-offline', '--no-audit', '--no-fund'], env);
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'offloop package '));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Copies a folder of the checkout, without what git ignores. */
export function copyFromCheckout(path, destination) {
  const ignored = new Set(['node_modules', 'build', 'prebuilds', '.git']);
  const filter = (file) => file === rootDir || (file !== buildDir && !ignored.has(basename(file)));
  cpSync(join(rootDir, path), destination, { recursive: true, filter });
  return destination;
}

/** The reason to skip tests that need another version of Node, if there is one. */
export const noOtherNodes =
  spawnSync('micromamba', ['--version']).status === 0 ? false : 'micromamba is not installed';

/** Installs a version of Node from conda-forge into the build folder, once. */
export async function nodeOfVersion(major) {
  const prefix = join(buildDir, 'nodes', String(major));
  const install = `[ -e "$0/complete" ] || { rm -rf "$0" &&
    micromamba create -q -y -p "$0" -c conda-forge --override-channels nodejs=${major} &&
    touch "$0/complete"; }`;
  mkdirSync(dirname(prefix), { recursive: true });
  await run(rootDir, ['flock', join(dirname(prefix), 'lock'), 'sh', '-c', install, prefix]);
  return join(prefix, 'bin', 'node');
}

/** Runs the package's own tests on another version of Node, against the same addon. */
export async function runNodeTestsOn(major) {
  const node = await nodeOfVersion(major);
  const env = { OFFLOOP_BUILD_DIR: buildDir };
  assert.match(await run(rootDir, [node, '--version']), new RegExp(`^v${major}\\.`));
  assert.match(await run(rootDir, [node, 'tests/run.mjs', 'codec', 'node'], env), / 0 failed$/);
}
