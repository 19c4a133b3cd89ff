import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { buildDir, rootDir } from '../support/paths.mjs';
import { isPosixBuild } from '../support/platform.mjs';

test(
  'a temporary folder that cannot be used is named',
  { skip: !isPosixBuild && 'only the POSIX build uses one' },
  () => {
    const native = join(buildDir, 'examples/fibo.so');
    for (const TMPDIR of ['/nonexistent', process.execPath]) {
      for (const words of [
        [native],
        [native, '--cluster', '2'],
        [join(rootDir, 'examples/fibo.js')],
      ]) {
        const { status, stderr } = spawnSync(
          join(buildDir, 'offloop'),
          ['serve', '--port', '0', ...words],
          {
            env: { ...process.env, TMPDIR },
            encoding: 'utf8',
            timeout: 60_000,
          },
        );
        assert.equal(status, 1);
        assert.ok(
          stderr.includes(`set TMPDIR to a writable folder, which ${TMPDIR} is not`),
          stderr,
        );
      }
    }
  },
);
