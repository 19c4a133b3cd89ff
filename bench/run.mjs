// Usage: node bench/run.mjs [AREA...]
// Runs bench/AREA/*.bench.mjs in turn. QUICK=1 makes the runs short.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, release } from 'node:os';
import { join } from 'node:path';
import { rootDir } from './support/index.mjs';

const benchDir = join(rootDir, 'bench');
const allAreas = readdirSync(benchDir, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map((entry) => entry.name);
const areas = process.argv.length > 2 ? process.argv.slice(2) : allAreas;

console.log(
  `${availableParallelism()} x ${cpus()[0]?.model}, Linux ${release()}, Node ${process.version}`,
);
for (const area of areas) {
  for (const name of readdirSync(join(benchDir, area)).sort()) {
    if (!name.endsWith('.bench.mjs')) continue;
    console.log(`\n## ${area}/${name}\n`);
    const { status } = spawnSync(process.execPath, [join(benchDir, area, name)], {
      stdio: 'inherit',
    });
    if (status !== 0) {
      console.error(`${area}/${name} failed`);
      process.exitCode = 1;
    }
  }
}
