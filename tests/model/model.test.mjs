import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

const model = join(import.meta.dirname, 'channel.pml');

/** Spin's report on every interleaving of the model. */
async function verify(t, ...macros) {
  const cwd = mkdtempSync(join(tmpdir(), 'offloop-model-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...flags) => promisify(execFile)(program, flags, { cwd });
  copyFileSync(model, join(cwd, 'model.pml'));
  await run('spin', ...macros.map((macro) => `-D${macro}`), '-a', 'model.pml');
  await run('cc', '-w', '-DSAFETY', '-DNOREDUCE', '-o', 'pan', 'pan.c');
  return (await run('./pan', '-n', '-w22')).stdout;
}

test('no call is lost or run twice, no wake-up is lost, and no kill hits another call', async (t) => {
  const report = await verify(t);
  assert.match(report, /errors: 0/);
  assert.doesNotMatch(report, /Search not completed|too small/);
});

const faults = {
  WITHOUT_ATOMIC_CLAIM: /assertion violated/,
  WITHOUT_SLOT_BEFORE_HEAD: /invalid end state/,
  WITHOUT_DOOM: /assertion violated/,
  WITHOUT_WORKER_SECOND_LOOK: /invalid end state/,
  WITHOUT_OWNER_SECOND_LOOK: /invalid end state/,
  WITHOUT_SUMMON_AFTER_DEATH: /invalid end state/,
};

test('each step that the model can leave out is tried', () => {
  const macros = new Set(readFileSync(model, 'utf8').match(/WITHOUT_\w+/g));
  assert.deepEqual([...macros].sort(), Object.keys(faults).sort());
});

for (const [macro, fault] of Object.entries(faults)) {
  test(`the model fails ${macro.toLowerCase().replaceAll('_', ' ')}`, async (t) => {
    assert.match(await verify(t, macro), new RegExp(`^pan:1: ${fault.source}`, 'm'));
  });
}
