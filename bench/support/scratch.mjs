import { existsSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const IN_MEMORY = '/dev/shm';
let parent;

/** Removing 100,000 files from a disk can take minutes. */
function fastestPlace() {
  const { bavail = 0, bsize = 0 } = existsSync(IN_MEMORY) ? statfsSync(IN_MEMORY) : {};
  return bavail * bsize > 2 ** 30 ? IN_MEMORY : tmpdir();
}

/** A new, empty folder that goes when the process exits. */
export function scratchFolder() {
  if (!parent) {
    parent = mkdtempSync(join(fastestPlace(), 'offloop-bench-'));
    process.on('exit', () => rmSync(parent, { recursive: true }));
  }
  return mkdtempSync(join(parent, 'part-'));
}
