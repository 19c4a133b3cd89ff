import assert from 'node:assert/strict';
import { rootDir } from '../../support/paths.mjs';
import { example } from '../example.mjs';
import { inlineCode } from '../pages.mjs';
import { echoModule } from '../support.mjs';

const page = 'docs/node-install.md';

example(
  page,
  'the tarball installs, builds C modules and stands in for Piscina',
  ['cc -shared', '"overrides"'],
  async (machine, compile, overrides) => {
    await machine.run(
      `rm -r node_modules; mkdir /srv/packed; cd '${rootDir}'; npm pack --pack-destination /srv/packed`,
    );
    await machine.run(`cp /srv/packed/* .; ${inlineCode(page, /^npm install .*tgz/)}`);
    machine.write({
      'tasks.c': echoModule(),
      'main.js': `import { Pool } from 'offloop';
      console.log(String(await new Pool({ filename: 'tasks.so' }).tasks.echo('hi')));`,
    });
    await machine.type(compile);
    assert.equal(await machine.run('node main.js'), 'hi');

    machine.folder += '/dependent';
    const manifest = JSON.parse(overrides.replace('/path/to', '/srv/packed'));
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
