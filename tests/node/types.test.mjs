import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { rootDir } from '../support/paths.mjs';
import { runNode } from './support.mjs';

test('tsc checks the names, inputs and results of tasks', async () => {
  const tsc = join(rootDir, 'node_modules/typescript/bin/tsc');
  const options = '--noEmit --strict --module nodenext --target es2022 --lib es2023 --types node';
  const files = ['import.mts', 'require.cts'].map((name) => `tests/node/types/${name}`);
  const ran = await runNode([tsc, ...options.split(' '), ...files], { cwd: rootDir });
  assert.deepEqual(ran, { status: 0, stdout: '', stderr: '' });
});
