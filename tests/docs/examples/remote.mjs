import assert from 'node:assert/strict';
import { example } from '../example.mjs';
import { buildModule, PRINTING_CALLBACK, program, runProgram } from '../support.mjs';

const page = 'docs/remote.md';

example(
  page,
  'a server and a C program reach a worker',
  ['offloop worker', 'ol_pool_create'],
  async (machine, commands, c) => {
    await Promise.all([machine.startBroker(), buildModule(machine)]);
    await machine.type(commands);
    assert.equal(await machine.run('curl --fail -d hi localhost:8000/echo'), 'hi');

    const submit =
      'ol_submit(pool, &(ol_request){.task = "echo", .input = {"hi", 2}, .on_done = on_done}, NULL);';
    const caller = program(`ol_pool *pool;\n${c}${submit}`, PRINTING_CALLBACK);
    assert.equal(await runProgram(machine, caller), 'hi');
  },
);

example(page, 'a Node pool reaches its queue', ['new Pool('], async (machine, block) => {
  machine.write({
    'main.js': `import { Pool } from 'offloop';\n${block}console.log(await pool.tasks.half(8));`,
    'tasks.js': 'export const half = (n) => n / 2;',
  });
  await machine.startBroker();
  await machine.type('offloop worker tasks.js --broker redis://localhost --queue-name thumbnails');
  assert.equal(await machine.run('node main.js'), '4');
});
