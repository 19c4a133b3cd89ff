// Usage: node bench/run.mjs [AREA | AREA/NAME]...
// Runs bench/AREA/NAME.bench.mjs in turn, keeps what each printed in build/figures, and draws the
// chart from all that is there. QUICK=1 makes the runs short. PUBLISH=1 also updates the docs.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';
import { join } from 'node:path';
import { drawChart } from './support/chart.mjs';
import { buildDir, rootDir } from './support/index.mjs';

const SUFFIX = '.bench.mjs';
/** In the order of the docs. */
const areas = ['node', 'codec', 'library', 'serve', 'broker', 'links'];
const benchmarks = areas.flatMap((area) =>
  readdirSync(join(rootDir, 'bench', area))
    .filter((file) => file.endsWith(SUFFIX))
    .map((file) => `${area}/${file.slice(0, -SUFFIX.length)}`)
    .sort(),
);
const figuresDir = join(buildDir, 'figures');
const kept = (name, kind) => join(figuresDir, `${name.replace('/', '-')}.${kind}`);
const readKept = (name, kind) =>
  existsSync(kept(name, kind)) ? readFileSync(kept(name, kind), 'utf8') : '';

async function run(name) {
  console.log(`\n## ${name}\n`);
  writeFileSync(kept(name, 'jsonl'), '');
  const child = spawn(process.execPath, [join(rootDir, 'bench', name + SUFFIX)], {
    stdio: ['ignore', 'pipe', 'inherit'],
    env: { ...process.env, BENCH_RATIOS: kept(name, 'jsonl') },
  });
  const printed = [];
  child.stdout.on('data', (chunk) => printed.push(chunk)).pipe(process.stdout);
  const [status] = await once(child, 'close');
  writeFileSync(kept(name, 'md'), Buffer.concat(printed));
  if (status === 0) return;
  console.error(`${name} failed`);
  process.exitCode = 1;
}

/** The pages have a pair of comments for each benchmark, and its tables go between them. */
function publish(chart) {
  const tables = /(<!-- (\S+) -->\n)[^]*?(<!-- end -->)/g;
  for (const page of ['performance.md', 'modes.md'].map((name) => join(rootDir, 'docs', name))) {
    const text = readFileSync(page, 'utf8').replace(tables, (old, start, name, end) =>
      readKept(name, 'md') ? `${start}\n${readKept(name, 'md').trim()}\n\n${end}` : old,
    );
    writeFileSync(page, text);
  }
  writeFileSync(join(rootDir, 'docs/performance.svg'), chart);
}

const wanted = process.argv.length > 2 ? process.argv.slice(2) : areas;
const chosen = wanted.flatMap((part) => {
  const names = benchmarks.filter((name) => name === part || name.startsWith(`${part}/`));
  if (names.length > 0) return names;
  console.error(`there is no benchmark "${part}"; there are: ${benchmarks.join(', ')}`);
  return process.exit(2);
});

console.log(
  `${availableParallelism()} x ${cpus()[0]?.model}, Linux ${release()}, Node ${process.version}`,
);
mkdirSync(figuresDir, { recursive: true });
for (const name of chosen) await run(name);

const lines = benchmarks.flatMap((name) => readKept(name, 'jsonl').split('\n').filter(Boolean));
const chart = drawChart(lines.map((line) => JSON.parse(line)));
writeFileSync(join(figuresDir, 'chart.svg'), chart);
console.log(`The chart is ${join(figuresDir, 'chart.svg')}`);
if (process.env.PUBLISH === '1' && !process.exitCode) publish(chart);
