// What /proc says about the processes that a run has started, and their descendants.
import { readFileSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** A process may end at any moment. */
function unlessGone(action, fallback) {
  try {
    return action();
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return fallback;
    throw error;
  }
}

const read = (pid, name) => unlessGone(() => readFileSync(`/proc/${pid}/${name}`, 'utf8'), '');
const startOf = (pid) => read(pid, 'stat').split(') ')[1]?.split(' ')[19];

export const nameOf = (pid) => read(pid, 'comm').trim();
export const isAlive = (pid) => /^State:\s+[^ZX\s]/m.test(read(pid, 'status'));
export const isAsleep = (pid) => /^State:\s+S/m.test(read(pid, 'status'));
export const childrenOf = (pid) =>
  read(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number).filter(isAlive);
export const familyOf = (pid) => [pid, ...childrenOf(pid).flatMap(familyOf)];
export const descriptorsOf = (pid) => unlessGone(() => readdirSync(`/proc/${pid}/fd`).length, 0);

/** Resident bytes, without the files that it has mapped. */
export function memoryOf(pid) {
  const sizes = [...read(pid, 'status').matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm)];
  return sizes.reduce((sum, [, size]) => sum + 1024 * size, 0);
}

const signal = (pid, name) => unlessGone(() => process.kill(pid, name));

export async function kill(pid) {
  const start = startOf(pid);
  signal(pid, 'SIGKILL');
  while (start && startOf(pid) === start) await sleep(2);
}

export async function stop(pid, ms) {
  const start = startOf(pid);
  signal(pid, 'SIGSTOP');
  await sleep(ms);
  if (startOf(pid) === start) signal(pid, 'SIGCONT');
}
