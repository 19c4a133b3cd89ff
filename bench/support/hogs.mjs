// A machine that has less to give.
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Runs `action`, and then `undo`, once any promise that it gave has settled. */
function around(action, undo) {
  let result;
  try {
    result = action();
    return result instanceof Promise ? result.finally(undo) : result;
  } finally {
    if (!(result instanceof Promise)) undo();
  }
}

/** Runs `action` beside that many processes that only spin. They end by themselves if it hangs. */
export function besideHogs(count, action) {
  const spin = ['120', 'sh', '-c', 'while :; do :; done'];
  const hogs = Array.from({ length: count }, () => spawn('timeout', spin, { stdio: 'ignore' }));
  return around(action, () => hogs.forEach((hog) => hog.kill()));
}

/** Whatever `action` starts shares one core. */
export function onOneCore(action) {
  const [, cores] = readFileSync('/proc/self/status', 'utf8').match(/Cpus_allowed_list:\s+(\S+)/);
  const allow = (list) => execFileSync('taskset', ['-pc', list, process.pid]);
  allow(parseInt(cores));
  return around(action, () => allow(cores));
}
