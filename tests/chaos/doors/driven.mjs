// The C library and the Node package, each in a program that takes orders as lines:
//
//     call NUMBER TASK PRIORITY TIMEOUT RETRIES STREAMED CANCELLABLE INPUT
//     cancel NUMBER
//     ready, reload, work
//
// It prints `OUTCOME NUMBER TEXT`, `partial NUMBER TEXT`, and `answer 0 TEXT` for the last three.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { buildDir, rootDir } from '../../support/paths.mjs';
import { converse } from '../lines.mjs';
import { childrenOf, kill } from '../processes.mjs';

export const WORKERS = 3;
export const nativeDriver = [join(buildDir, 'tests/chaos/driver')];
export const scriptDriver = [
  process.execPath,
  '--expose-gc',
  join(rootDir, 'tests/chaos/driver.mjs'),
];

/** Kills one of `pids`, which holds at most `runs` plain calls. */
export async function killWorker(storm, random, pids, runs = 1) {
  if (pids.length === 0) return;
  storm.checker.excuse('lostRuns', runs);
  await kill(random.pick(pids));
}

export async function openDriven(storm, driver, mode, target = storm.code.path) {
  const child = storm.scene.start([...driver, mode, WORKERS, target], { env: storm.env });
  child.stdout.removeAllListeners('data');
  const askers = [];
  const say = converse(child.stdout, child.stdin, (line) => {
    const [start, word, number] = /^(\w+) (\d+) /.exec(line);
    const text = line.slice(start.length);
    if (word === 'answer') askers.shift()(text);
    else if (word === 'partial') storm.checker.partial(Number(number), text);
    else storm.settle(Number(number), word, text);
  });
  const ask = (question) => new Promise((resolve) => (askers.push(resolve), say(question)));
  const ended = child.ended.then((status) => `the driver ended with ${status}: ${child.log}`);
  assert.equal(await Promise.race([ask('ready'), ended]), '');

  const isScript = driver === scriptDriver;
  const canStopWorkers = mode === 'process' || (mode === 'thread' && isScript);
  return {
    troubles: {
      stop: 3,
      reload: 4,
      edit: 4,
      ...(canStopWorkers && { crash: 4, hang: 6 }),
      ...(mode === 'process' && { kill: 3 }),
    },
    events: { kill: (random) => killWorker(storm, random, childrenOf(child.pid)) },
    memorySlack: (isScript ? 24 : 2) << 20,
    roots: () => [child.pid],
    lasting: () => [child.pid],
    submit: ({ number, task, priority, timeout, retries, isStreamed, cancelAfter, input }) =>
      say(
        `call ${number} ${task} ${priority} ${timeout} ${retries} ${+isStreamed} ` +
          `${+(cancelAfter >= 0)} ${input}`,
      ),
    cancel: (number) => say(`cancel ${number}`),
    reload: () => ask('reload'),
    work: async () => Number(await ask('work')),
    async close() {
      child.stdin.end();
      assert.equal(await ended, 'the driver ended with 0: ');
    },
  };
}
