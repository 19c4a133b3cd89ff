import { spawn } from 'node:child_process';

/** Runs `action` beside that many processes that only spin. They end by themselves if it hangs. */
export function besideHogs(count, action) {
  const spin = ['120', 'sh', '-c', 'while :; do :; done'];
  const hogs = Array.from({ length: count }, () => spawn('timeout', spin, { stdio: 'ignore' }));
  try {
    return action();
  } finally {
    for (const hog of hogs) hog.kill();
  }
}
