import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildDir } from './paths.mjs';

/** Whether the build under test uses src/os/posix. C tests have TEST_POSIX. */
export const isPosixBuild = /^OFFLOOP_OS:\w+=posix$/m.test(
  readFileSync(join(buildDir, 'CMakeCache.txt'), 'utf8'),
);
