import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildDir, median, quick, scratchFolder } from '../support/index.mjs';

const offloop = join(buildDir, 'offloop-links');

/** Starts the benchmark again in a network namespace, so that no link can reach a real host. */
export function leaveNetwork() {
  if (process.env.OFFLOOP_BENCH_ISOLATED) {
    execFileSync('ip', ['link', 'set', 'lo', 'up'], { env: { PATH: '/sbin:/bin' } });
    return;
  }
  const { PATH, QUICK, BENCH_RATIOS } = process.env;
  const { status } = spawnSync('unshare', ['-rn', ...process.argv], {
    stdio: 'inherit',
    env: { PATH, QUICK, BENCH_RATIOS, OFFLOOP_BENCH_ISOLATED: '1', OFFLOOP_BUILD_DIR: buildDir },
  });
  process.exit(status ?? 1);
}

async function measureOnce(command) {
  const usageFile = join(scratchFolder(), 'usage');
  const timed = ['-q', '-f', '%U %S %M', '-o', usageFile, ...command];
  const started = performance.now();
  const child = spawn('time', timed, { stdio: ['ignore', 'pipe', 'ignore'] });
  const chunks = [];
  child.stdout.on('data', (chunk) => chunks.push(chunk));
  await once(child, 'close');
  const seconds = (performance.now() - started) / 1000;
  const [user, system, kilobytes] = readFileSync(usageFile, 'utf8').split(' ').map(Number);
  const output = Buffer.concat(chunks).toString();
  return { seconds, cpuSeconds: user + system, megabytes: kilobytes / 1024, output };
}

/**
 * The median wall time, CPU time and peak memory of the runs that start within half a second, and
 * the JSON that one printed.
 */
export async function measure(command) {
  const all = [];
  const end = performance.now() + (quick ? 100 : 500);
  while (performance.now() < end) all.push(await measureOnce(command));
  const middle = (name) => [name, median(all.map((run) => run[name]))];
  const figures = Object.fromEntries(['seconds', 'cpuSeconds', 'megabytes'].map(middle));
  return { ...figures, report: JSON.parse(all[0].output) };
}

export const measureOffloop = (words) => measure([offloop, ...words, '--format', 'json']);
