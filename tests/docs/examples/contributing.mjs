import { rootDir } from '../../support/paths.mjs';
import { every, example } from '../example.mjs';
import { dryRunLongGoals } from '../support.mjs';

example('CONTRIBUTING.md', 'the commands work', [every('sh')], async (machine, blocks) => {
  machine.folder = rootDir;
  for (const block of blocks) await machine.type(block, dryRunLongGoals);
});
