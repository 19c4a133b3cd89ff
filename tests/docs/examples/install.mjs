import assert from 'node:assert/strict';
import { join } from 'node:path';
import { example } from '../example.mjs';
import { inlineCode } from '../pages.mjs';
import { addTarball, echoModule } from '../support.mjs';

const page = 'docs/install.md';

example(
  page,
  'the tarball installs, serves, builds C modules and stands in for Piscina',
  ['npx offloop', 'cc -shared', '"overrides"'],
  async (machine, serve, compile, overrides) => {
    await addTarball(machine);
    machine.write({ 'tasks.js': 'export const double = (n) => 2 * n;' });
    await machine.type(serve);
    assert.equal(await machine.run('curl -d 21 localhost:8000/double'), '42');

    machine.write({
      'tasks.c': echoModule(),
      'main.js': `import { Pool } from 'offloop';
      console.log(String(await new Pool({ filename: 'tasks.so' }).tasks.echo('hi')));`,
    });
    await machine.type(compile);
    assert.equal(await machine.run('node main.js'), 'hi');

    const manifest = JSON.parse(overrides.replace('/path/to', machine.folder));
    machine.folder = join(machine.folder, '../dependent');
    machine.write({
      'package.json': JSON.stringify({
        ...manifest,
        dependencies: { tool: 'file:tool-1.0.0.tgz' },
      }),
      'tool/package.json':
        '{ "name": "tool", "version": "1.0.0", "dependencies": { "piscina": "5" } }',
      'tool/index.js': "console.log(require('piscina/package.json').name);",
    });
    await machine.run(`npm pack ./tool; ${inlineCode(page, /^npm update/)}`);
    assert.equal(await machine.run('node -e "require(\'tool\')"'), 'offloop');
  },
);
