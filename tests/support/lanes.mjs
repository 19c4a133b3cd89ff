import { availableParallelism, cpus } from 'node:os';
import { setTimeout } from 'node:timers/promises';

const PERIOD = 500;
const cores = availableParallelism();

const idleTime = () => cpus().reduce((sum, { times }) => sum + times.idle, 0);

/**
 * Runs `action` for each item, one for each core. Many tests mostly wait, so while half a core is
 * idle more are started, up to three for each core.
 */
export async function inParallel(items, action) {
  const running = new Set();
  let [since, idleBefore] = [performance.now(), idleTime()];
  const hasRoom = () => {
    if (running.size < cores) return true;
    const elapsed = performance.now() - since;
    if (elapsed < PERIOD) return false;
    const idle = idleTime() - idleBefore;
    [since, idleBefore] = [since + elapsed, idleBefore + idle];
    return running.size < 3 * cores && idle > elapsed / 2;
  };
  for (const item of items) {
    while (!hasRoom()) await Promise.race([...running, setTimeout(PERIOD)]);
    const done = action(item).finally(() => running.delete(done));
    running.add(done);
  }
  await Promise.all(running);
}
