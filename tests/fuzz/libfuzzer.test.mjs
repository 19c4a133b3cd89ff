// Runs each target of each fuzz program. A long run keeps its corpus for the next one.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { promisify } from 'node:util';
import { buildDir } from '../support/paths.mjs';
import { fixedAddresses } from '../support/sanitizers.mjs';
import { isChosen, seconds, seed } from './settings.mjs';

const fuzzDir = join(buildDir, 'fuzz');
const programsDir = join(fuzzDir, 'tests', 'fuzz');
const faultsDir = join(fuzzDir, 'faults');
const areas = new Set(
  readdirSync(import.meta.dirname).flatMap((file) => file.match(/^[a-z]+(?=_.*\.c$)/) ?? []),
);

// Options are never freed, so each input would start a search for leaks, and memory grows.
const EXTRA_FLAGS = { 'links/options': seconds ? ['-detect_leaks=0', '-runs=100000'] : [] };

function commandOf(area, ...flags) {
  const [command, ...rest] = [...fixedAddresses, join(programsDir, `${area}_fuzz`), ...flags];
  return [command, rest];
}

async function fuzz(t, area, target) {
  const scratch = mkdtempSync(join(tmpdir(), 'offloop-fuzz-'));
  t.after(() => rmSync(scratch, { recursive: true }));
  const corpus = join(seconds ? fuzzDir : scratch, 'corpus', `${area}-${target}`);
  for (const folder of [corpus, faultsDir]) mkdirSync(folder, { recursive: true });
  const run = (...flags) =>
    promisify(execFile)(...commandOf(area, `--target=${target}`, ...flags), {
      env: { ...process.env, TMPDIR: scratch },
      maxBuffer: Infinity,
    });

  await run(`--seed=${corpus}`);
  const { stderr } = await run(
    seconds ? `-max_total_time=${seconds}` : '-runs=1500',
    `-seed=${seed}`,
    '-max_len=2048',
    '-timeout=60',
    `-detect_leaks=${seconds ? 1 : 0}`, // either way, leaks are found at the exit
    '-close_fd_mask=3',
    '-print_funcs=0',
    `-artifact_prefix=${faultsDir}/${area}-${target}-`,
    ...(EXTRA_FLAGS[`${area}/${target}`] ?? []),
    corpus,
  ).catch((error) => assert.fail(`seed ${seed}\n${error.stderr.replace(/^#\d+\t.*\n/gm, '')}`));
  const [, runs, edges] = stderr.match(/^#(\d+)\tDONE +cov: (\d+)/m);
  t.diagnostic(`${runs} inputs, ${edges} edges`);
}

const targets = [...areas].flatMap((area) =>
  execFileSync(...commandOf(area, '--list'), { encoding: 'utf8' })
    .match(/\w+/g)
    .map((target) => `${area}/${target}`),
);
const names = [...targets, 'codec'];
assert.ok(
  names.some(isChosen),
  `ONLY names no fuzz target or program. The targets: ${names.join(' ')}`,
);

describe(
  'libFuzzer finds no fault',
  { concurrency: seconds ? Number(process.env.JOBS ?? 1) : 1 },
  () => {
    for (const name of targets.filter(isChosen)) test(name, (t) => fuzz(t, ...name.split('/')));
  },
);
