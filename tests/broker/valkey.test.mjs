// The C tests again, with conda-forge's Valkey and its hiredis 1.x, whose replies are laid out
// differently from those of 0.14.
import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { buildDir } from '../support/paths.mjs';

const execute = promisify(execFile);
const prefix = join(buildDir, 'tests/broker/valkey');
const libraries = join(prefix, 'hiredis-only');
const skip = spawnSync('micromamba', ['--version']).status !== 0 && 'micromamba is not installed';

describe('on Valkey', { skip, concurrency: 3 }, () => {
  before(async () => {
    if (existsSync(libraries)) return;
    const packages = ['valkey-server', 'libhiredis'];
    await execute('micromamba', ['create', '-y', '-p', prefix, '-c', 'conda-forge', ...packages]);
    mkdirSync(libraries);
    for (const name of readdirSync(join(prefix, 'lib')))
      if (name.startsWith('libhiredis.so')) symlinkSync(`../lib/${name}`, join(libraries, name));
  });

  for (const program of ['calls_test', 'sharing_test', 'faults_test']) {
    test(`${program} passes`, async () => {
      const server = join(prefix, 'bin/valkey-server');
      const env = { ...process.env, REDIS_SERVER: server, LD_LIBRARY_PATH: libraries };
      const { stdout } = await execute(join(buildDir, 'tests/broker', program), { env });
      assert.match(stdout, /^[1-9]\d* passed, 0 failed$/m);
    });
  }
});
