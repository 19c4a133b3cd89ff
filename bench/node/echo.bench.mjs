// Calls per second of an echo task. LOADS and POOLS are patterns that choose a part, and
// ROUND_MS is the length of each warm-up and each measurement.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { printTable, quick, ratio } from '../support/index.mjs';
import { chosen, isolated, rateOf } from './support/measure.mjs';
import { pools } from './support/pools.mjs';

const range = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const record = (id) => ({ id, name: `user ${id}`, active: id % 2 === 0, score: id * 1.5 });
const tree = (depth) => (depth ? { depth, left: tree(depth - 1), right: tree(depth - 1) } : null);
const text = (unit, length) => Buffer.from(unit.repeat(length / unit.length)).toString();

/** `targets` are for threads and for processes. */
const loads = {
  'a number (1)': { make: () => 42, json: true, targets: [5, 8] },
  'a number (256)': { make: () => 42, json: true, targets: [10, 20] },
  'a small object (256)': { make: () => record(7), json: true, targets: [3, 5] },
  '64 KiB Buffer (16)': { make: () => Buffer.alloc(64 << 10, 1), targets: [2, 4] },
  '64 KiB string (16)': { make: () => text('text', 64 << 10), json: true, targets: [2, 4] },
  '1 MiB Buffer (8)': { make: () => Buffer.alloc(1 << 20, 1), targets: [2, 3] },
  '1,000 records (8)': { make: () => range(1000, record), json: true, targets: [2, 2] },
  'a tree of 511 nodes (8)': { make: () => tree(9), json: true },
  '32 Ki non-ASCII characters (16)': { make: () => text('é€漢字', 32 << 10), json: true },
  'a Map of 1,000 entries (8)': { make: () => new Map(range(1000, (n) => [`key ${n}`, n])) },
  '256 KiB Float64Array (16)': { make: () => new Float64Array(32 << 10).fill(0.5) },
  '1 MiB inside an object (8)': {
    make: () => ({ id: 1, pixels: new Uint8Array(1 << 20).fill(1) }),
  },
  '4 KiB transferred (16)': { make: () => new Uint8Array(4 << 10), moves: true },
  '1 MiB transferred (1)': { make: () => new Uint8Array(1 << 20), moves: true },
  '1 MiB transferred (8)': { make: () => new Uint8Array(1 << 20), moves: true },
};

const measure = await isolated(import.meta.url, async (name, loadNames) => {
  const pool = await pools[name].open();
  const milliseconds = Number(process.env.ROUND_MS ?? (quick ? 50 : 150));
  const rates = {};
  // Otherwise the first loads would time the compiler.
  const mixed = (lane) => pool.run('echo', lane % 2 ? lane : record(lane));
  await rateOf(mixed, 16, 3 * milliseconds);
  for (const load of loadNames) {
    const { make, moves } = loads[load];
    const inFlight = Number(load.match(/\((\d+)\)$/)[1]);
    const input = make();
    const owned = moves && range(inFlight, make);
    const call = moves
      ? async (lane) =>
          (owned[lane] = await pool.run('echoMoved', owned[lane], [owned[lane].buffer]))
      : () => pool.run('echo', input);
    const comparable = (value) => (Buffer.isBuffer(value) ? new Uint8Array(value) : value);
    assert.deepEqual(comparable(await call(0)), comparable(input));
    await rateOf(call, inFlight, milliseconds);
    rates[load] = await rateOf(call, inFlight, milliseconds);
  }
  await Promise.race([pool.close(), sleep(2000)]);
  return rates;
});

const loadNames = chosen(Object.keys(loads), 'LOADS');
for (const [column, kind] of ['thread', 'process'].entries()) {
  const names = chosen(Object.keys(pools), 'POOLS').filter(
    (name) => pools[name].kind === kind && !pools[name].forLongCalls,
  );
  const results = names.map((name) => {
    const { json, moves } = pools[name];
    const fits = (load) => (!json || loads[load].json) && (moves || !loads[load].moves);
    return { name, rates: measure(name, loadNames.filter(fits)) };
  });
  const ours = results.find(({ name }) => name.startsWith('offloop'));
  const rows = Object.keys(ours?.rates ?? {}).map((load) => {
    const peers = results.filter((result) => result !== ours && result.rates[load]);
    const [best] = peers.sort((a, b) => b.rates[load] - a.rates[load]);
    const peer = best
      ? [best.rates[load], best.name, ratio(ours.rates[load], best.rates[load])]
      : ['', '', ''];
    return [load, ours.rates[load], ...peer, `${loads[load].targets?.[column] ?? 1}x`];
  });
  const headings = ['load (calls in flight)', 'offloop', 'best peer', 'which', 'ratio', 'target'];
  if (ours) printTable(`Echo calls per second, two ${kind} workers`, headings, rows);
}
