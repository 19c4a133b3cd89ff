// The checker must notice each kind of fault. Here a real door has one put in, on purpose.
import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { test } from 'node:test';
import { Checker } from './checker.mjs';
import { nativeTasks } from './code.mjs';
import { nativeDriver, openDriven } from './doors/driven.mjs';
import { runSetup, through } from './setups.mjs';

/** The faults of a calm run in which `tamper(storm, settle, number, text)` handles one result. */
async function faultsAfter(tamper, options) {
  async function open(storm) {
    const settle = storm.settle.bind(storm);
    storm.settle = (number, outcome, text) => {
      if (outcome !== 'ok' || !text.includes(` ${number}:`)) return settle(number, outcome, text);
      storm.settle = settle;
      tamper(storm, settle, number, text);
    };
    const door = await openDriven(storm, nativeDriver, 'thread');
    return { ...door, troubles: {}, fixedRetries: 0, mostInFlight: 1, cancel() {} };
  }
  const { faults } = await runSetup(through(nativeTasks, open), { seed: 1, calls: 16, ...options });
  return faults.join('\n');
}

const cases = {
  'a call that settles twice': [
    /settled twice/,
    (_, settle, number, text) => [1, 2].forEach(() => settle(number, 'ok', text)),
  ],
  'a call that runs twice': [
    /ran 2 times/,
    (storm, settle, number, text) => {
      appendFileSync(storm.env.LEDGER, Uint32Array.of(number));
      settle(number, 'ok', text);
    },
  ],
  "another call's value": [
    /has a wrong value/,
    (_, settle, number, text) => settle(number, 'ok', text.replace(`${number}:`, `${number + 1}:`)),
  ],
  'a value of code that was never reloaded': [
    /code that no reload loaded/,
    (_, settle, number, text) => settle(number, 'ok', text.replace('000000', '000001')),
  ],
  'a value of the old code after a reload': [
    /code older than generation 1/,
    ({ checker }, settle, number, text) => {
      checker.reloading(1);
      checker.reloaded();
      settle(number, 'ok', text);
    },
    { calls: 64 },
  ],
  'a partial result that nobody asked for': [
    /as partial result 0/,
    ({ checker }, settle, number, text) => (
      checker.partial(number, '0'),
      settle(number, 'ok', text)
    ),
  ],
  'a lost call': [/never settled/, () => {}, { patience: 500 }],
};
for (const outcome of ['died', 'timeout', 'cancelled', 'rejected', 'disconnected', 'failed']) {
  cases[`the outcome "${outcome}" without a cause`] = [
    /nothing explains|events explain 0|lost their connection/,
    (_, settle, number) => settle(number, outcome, ''),
  ];
}

test('an untouched run has no fault', async () => {
  assert.equal(await faultsAfter((_, settle, number, text) => settle(number, 'ok', text)), '');
});

for (const [name, [complaint, tamper, options]] of Object.entries(cases))
  test(`it reports ${name}`, async () =>
    assert.match(await faultsAfter(tamper, options), complaint));

test('one kill explains one death, and no result comes without a run', () => {
  const checker = new Checker(3);
  for (const number of [32, 33, 34])
    checker.submitted({ number, task: 'echo', input: '', retries: 0 });
  checker.excuse('lostRuns', 1);
  checker.settled(32, 'died', '');
  checker.settled(33, 'died', '');
  checker.settled(34, 'ok', 'generation 000000 ');
  checker.endRound();
  assert.deepEqual(checker.faults, [
    'call 34 (echo) has a result of no run',
    'call 33 (echo) lost 1 runs and ended as died; events explain 1',
  ]);
});

test('a leak is a fault, and a burst is not', () => {
  const checker = new Checker(0);
  checker.judgeGrowth('descriptors', [9, 9, 9, 9, 9, 9, 90, 9], 2);
  assert.deepEqual(checker.faults, []);
  checker.judgeGrowth('descriptors', [1, 2, 3, 4, 5, 6, 7, 8], 2);
  assert.deepEqual(checker.faults, ['descriptors grew from 4 to 8']);
});
