// `make install` and `make uninstall`, on a small project so that the checkout's build stays as it is.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { join } from 'node:path';
import { before, test } from 'node:test';
import { copyFromCheckout, run, temporaryFolder } from './support.mjs';

const home = fs.realpathSync(temporaryFolder());
const checkout = join(home, 'checkout');
const FILE = 'share/doc/offloop/docs/Makefile';

const make = (...words) =>
  run(checkout, ['make', '-o', 'need-build', ...words], { HOME: home, MAKEFLAGS: '', PREFIX: '' });

before(() => {
  for (const path of ['Makefile', 'packaging']) copyFromCheckout(path, join(checkout, path));
  fs.writeFileSync(
    join(checkout, 'CMakeLists.txt'),
    `cmake_minimum_required(VERSION 3.18)
     project(small NONE)
     install(FILES Makefile DESTINATION share/doc/offloop/docs)`,
  );
  // Keeps the machine's cache of libraries as it is.
  fs.writeFileSync(join(home, 'ldconfig'), '#!/bin/sh\n', { mode: 0o755 });
  process.env.PATH = `${home}:${process.env.PATH}`;
});

for (const [settings, folder] of [
  [[`PREFIX=${home}/a b`], 'a b'],
  [[`PREFIX=${home}/it's & more/`], "it's & more"],
  [['PREFIX=~/.local'], '.local'],
  [['PREFIX=../offloop'], 'offloop'],
  [['PREFIX=/opt/x y', 'DESTDIR=~/sta|ge'], 'sta|ge/opt/x y'],
]) {
  test(`an installation goes to ${folder}, and leaves only shared folders behind`, async () => {
    await make('install', ...settings);
    assert.ok(fs.existsSync(join(home, folder, FILE)));
    await make('uninstall', ...settings);
    assert.deepEqual(fs.readdirSync(join(home, folder), { recursive: true }), [
      'share',
      'share/doc',
    ]);
  });
}

test('uninstall takes the prefix that it is given, or else the last', async () => {
  const names = ['first', 'second'];
  const present = () => names.filter((name) => fs.existsSync(join(home, name, FILE)));
  for (const name of names) await make('install', `PREFIX=~/${name}`);
  await assert.rejects(make('uninstall', 'PREFIX=~/third'), /no record of installing to .*third/);
  await make('uninstall', `PREFIX=${home}/first/`);
  assert.deepEqual(present(), ['second']);
  await make('uninstall');
  assert.deepEqual(present(), []);
});
