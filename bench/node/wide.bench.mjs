// Many ways of calling, in each mode. LOADS and POOLS are patterns that choose a part.
import { setTimeout as sleep } from 'node:timers/promises';
import { besideHogs, onOneCore } from '../support/hogs.mjs';
import { compare, printTable, quick, treeUsage } from '../support/index.mjs';
import { chosen, isolated, rateOf } from './support/measure.mjs';
import { pools } from './support/pools.mjs';
import { loads, record } from './support/wide-loads.mjs';

const isOurs = (name) => name.startsWith('offloop');

async function rateOfSteps(step, steps, calls) {
  const started = performance.now();
  for (let count = 0; count < steps; count++) await step();
  return (1000 * steps * calls) / (performance.now() - started);
}

const measure = await isolated(import.meta.url, async (name, loadNames) => {
  const pool = await pools[name].open(loads[loadNames[0]].setting?.options);
  const milliseconds = Number(process.env.ROUND_MS ?? (quick ? 50 : 200));
  await Promise.all(Array.from({ length: 64 }, () => pool.run('compute', 1e6)));
  await rateOf((lane) => pool.run('echo', lane % 2 ? lane : record(lane)), 16, milliseconds);
  const figures = {};
  for (const load of loadNames) {
    const { prepare, inFlight = 256, calls, steps, warmUps = 1 } = loads[load];
    const step = prepare(pool, isOurs(name));
    if (!step) continue;
    const round = () =>
      steps ? rateOfSteps(step, steps, calls) : rateOf(step, inFlight, milliseconds);
    for (let count = 0; count < warmUps; count++) await round();
    const rate = await round();
    figures[load] = { name, rate, mebibytes: treeUsage().pssBytes / 2 ** 20 };
  }
  await Promise.race([pool.close(), sleep(500)]);
  return figures;
});

const groups = new Map();
for (const load of chosen(Object.keys(loads), 'LOADS')) {
  const key = JSON.stringify(loads[load].setting);
  groups.set(key, [...(groups.get(key) ?? []), load]);
}

/** To keep the run short, poolifier alone stands for the pools of processes. */
const contestants = chosen(Object.keys(pools), 'POOLS').filter(
  (name) => !pools[name].forLongCalls && !/^(tinypool|workerpool) (json|advanced)/.test(name),
);
const results = new Map([...groups.values()].flat().map((load) => [load, []]));
for (const group of groups.values()) {
  const { under = [], hogs = 0, oneCore } = loads[group[0]].setting ?? {};
  for (const name of contestants) {
    const fits = (load) =>
      !(loads[load].binary && pools[name].json) &&
      (isOurs(name) || (loads[load].peers?.test(name) ?? true));
    if (!group.some(fits)) continue;
    const run = () => measure.under(under, name, group.filter(fits));
    const figures = oneCore ? onOneCore(run) : besideHogs(hogs, run);
    for (const [load, figure] of Object.entries(figures)) results.get(load).push(figure);
  }
}

for (const [kind, door] of [
  ['thread', 'Node, threads'],
  ['process', 'Node, processes'],
]) {
  const rows = [...results].flatMap(([load, figures]) => {
    const ofKind = figures.filter(({ name }) => pools[name].kind === kind);
    const ours = ofKind.find(({ name }) => isOurs(name));
    const [best] = ofKind.filter((each) => each !== ours).sort((a, b) => b.rate - a.rate);
    if (!ours) return [];
    const onLoop = figures.find(({ name }) => pools[name].kind === 'loop');
    const peer = best
      ? [best.rate, best.name, compare(door, load, ours.rate, best.rate), best.mebibytes]
      : ['', '', '', ''];
    const last = kind === 'thread' ? [onLoop?.rate ?? ''] : [];
    return [[load, ours.rate, ...peer.slice(0, 3), ours.mebibytes, peer[3], ...last]];
  });
  const headings = ['load', 'offloop', 'best peer', 'which', 'ratio', 'MiB', "the peer's MiB"];
  if (kind === 'thread') headings.push("mode 'loop'");
  if (rows.length > 0) printTable(`Calls per second, ${kind} workers`, headings, rows);
}
