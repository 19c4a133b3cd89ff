import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

const model = join(import.meta.dirname, 'channel.pml');

/** Spin's report on every interleaving of the model. */
async function verify(t, story, ...without) {
  const macros = [`story=${story}`, ...without];
  const cwd = mkdtempSync(join(tmpdir(), 'offloop-model-'));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program, ...flags) => promisify(execFile)(program, flags, { cwd });
  copyFileSync(model, join(cwd, 'model.pml'));
  await run('spin', ...macros.map((macro) => `-D${macro}`), '-a', 'model.pml');
  await run(
    'cc',
    '-w',
    without.length ? '-O0' : '-O1',
    '-DSAFETY',
    '-DNOREDUCE',
    '-o',
    'pan',
    'pan.c',
  );
  return (await run('./pan', '-w22')).stdout;
}

test('no call is lost or run twice, no wake-up is lost, and no kill hits another call', async (t) => {
  const unreached = [];
  for (const story of ['CANCEL', 'HANG', 'DEATH', 'RELAY', 'MEETING']) {
    const report = await verify(t, story);
    assert.match(report, /errors: 0/, story);
    assert.doesNotMatch(report, /Search not completed|too small/, story);
    const places = [...report.matchAll(/model\.pml:\d+, state \d+/g)].flat();
    unreached.push(places);
  }
  const neverReached = unreached[0].filter((place) => unreached.every((u) => u.includes(place)));
  assert.deepEqual(neverReached, []);
});

const WRONG = /assertion violated/;
const STUCK = /invalid end state/;

/** For each step, a story that needs it and what happens without it. */
const faults = {
  WITHOUT_ATOMIC_CLAIM: ['MEETING', WRONG],
  WITHOUT_SLOT_BEFORE_HEAD: ['DEATH', STUCK],
  WITHOUT_ATOMIC_RECALL: ['CANCEL', WRONG],
  WITHOUT_DOOM: ['CANCEL', WRONG],
  WITHOUT_ATOMIC_DOOM: ['CANCEL', WRONG],
  WITHOUT_SECOND_LOOK_AT_QUEUE: ['MEETING', STUCK],
  WITHOUT_SECOND_LOOK_AT_INBOX: ['MEETING', STUCK],
  WITHOUT_SECOND_LOOK_AT_OUTBOXES: ['MEETING', STUCK],
  WITHOUT_TAKING_OUT: ['MEETING', STUCK],
  WITHOUT_HEEDING_A_LATE_SUMMONS: ['MEETING', STUCK],
  WITHOUT_TIMER_FOR_QUIET_TIME: ['RELAY', STUCK],
  WITHOUT_READING_SLOTS_AFTER_DEATH: ['DEATH', STUCK],
  WITHOUT_SUMMON_AFTER_DEATH: ['DEATH', STUCK],
};

test('each step that the model can leave out is tried', () => {
  const macros = new Set(readFileSync(model, 'utf8').match(/WITHOUT_\w+/g));
  assert.deepEqual([...macros].sort(), Object.keys(faults).sort());
});

for (const [macro, [story, fault]] of Object.entries(faults)) {
  test(`the model fails ${macro.toLowerCase().replaceAll('_', ' ')}`, async (t) => {
    assert.match(await verify(t, story, macro), new RegExp(`^pan:1: ${fault.source}`, 'm'));
  });
}
