// Usage: [CALLS=N] [SEED=N] node tests/chaos/run.mjs [PREFIX...]
// Runs the setups whose names start with a prefix, or all of them.
import { randomInt } from 'node:crypto';
import { runSetup, setups } from './setups.mjs';

const MOST_SHOWN = 20;
const calls = Number(process.env.CALLS || 1_000_000);
const seed = Number(process.env.SEED || randomInt(2 ** 31));
const prefixes = process.argv.length > 2 ? process.argv.slice(2) : [''];
const names = Object.keys(setups).filter((name) => prefixes.some((each) => name.startsWith(each)));
if (names.length === 0 || !Number.isInteger(seed) || !Number.isInteger(calls) || calls < 1000) {
  console.error(`SEED is a whole number, CALLS is 1000 or more, and the setups are:`);
  console.error(Object.keys(setups).join(' '));
  process.exit(2);
}

const list = (counts) =>
  Object.entries(counts)
    .sort(([, a], [, b]) => b - a)
    .map(([name, count]) => `${name} ${count.toLocaleString('en')}`)
    .join(', ');

console.log(`SEED=${seed} CALLS=${calls}`);
for (const name of names) {
  const started = Date.now();
  const result = await runSetup(setups[name], { seed, calls });
  const seconds = Math.round((Date.now() - started) / 1000);
  console.log(`\n${result.faults.length > 0 ? 'FAIL' : 'ok'} ${name}, in ${seconds} s`);
  console.log(`  injected     ${list(result.injected)}`);
  console.log(`  outcomes     ${list(result.outcomes)}`);
  if (result.memory) console.log(`  memory       ${result.memory}`);
  console.log(`  descriptors  ${result.descriptors}`);
  for (const fault of result.faults.slice(0, MOST_SHOWN)) console.log(`  ${fault}`);
  if (result.faults.length > MOST_SHOWN)
    console.log(`  and ${result.faults.length - MOST_SHOWN} more`);
  if (result.faults.length > 0) process.exitCode = 1;
}
