// The README's blocks are taken by their language, so that they can be changed, moved and added to.
import assert from 'node:assert/strict';
import { rootDir } from '../../support/paths.mjs';
import { every, example } from '../example.mjs';
import { filesOf } from '../pages.mjs';
import {
  addTarball,
  buildModule,
  dryRunLongGoals,
  PRINTING_CALLBACK,
  program,
  runProgram,
} from '../support.mjs';

const page = 'README.md';

example(page, 'the JavaScript computes fibo(39)', [every('js')], async (machine, blocks) => {
  const outputs = [];
  for (const block of blocks) {
    // A loaded machine must not fail the test.
    machine.write(filesOf(block.replace(/timeout: \d+/, 'timeout: 100_000'), 'main.js'));
    outputs.push(await machine.run('node main.js'));
  }
  assert.equal(outputs[0], '102334155');
});

/** npm's commands go to a project that has the tarball already. */
function inProject(line) {
  if (line === 'npm pack') return 'ls ~/project/offloop-*.tgz';
  return /^np[mx] /.test(line) ? `cd ~/project; ${line}` : undefined;
}

// The others are typed in the checkout. Both have tasks.js, tasks.so and site/, and a broker runs.
example(
  page,
  'the commands work',
  [every('sh', 'console'), every('js')],
  async (machine, blocks, scripts) => {
    if (blocks.some((block) => /^np[mx] /m.test(block))) await addTarball(machine);
    for (const folder of [machine.folder, rootDir]) {
      machine.folder = folder;
      machine.write({
        ...filesOf(scripts[0], 'main.js'),
        'site/index.html': '<a href="/">home</a>',
      });
      await buildModule(machine);
    }
    await machine.startBroker();
    for (const block of blocks)
      await machine.type(block, (line) => inProject(line) ?? dryRunLongGoals(line));
  },
);

example(page, 'the C calls a task', [every('c')], async (machine, blocks) => {
  await buildModule(machine);
  for (const block of blocks)
    assert.equal(await runProgram(machine, program(block, PRINTING_CALLBACK)), 'hi');
});
