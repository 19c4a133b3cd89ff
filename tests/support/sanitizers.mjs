import { spawnSync } from 'node:child_process';

/**
 * Goes before the command line of a sanitized program. Older sanitizers, such as those of GCC 12 and
 * Clang 14, cannot start under the wider address randomisation of newer kernels.
 */
export const fixedAddresses =
  spawnSync('setarch', ['-R', 'true']).status === 0 ? ['setarch', '-R'] : [];
