import { test } from 'node:test';
import { noOtherNodes, runNodeTestsOn } from './support.mjs';

test('the tests of the package pass on Node 24', { skip: noOtherNodes }, () => runNodeTestsOn(24));
