import { readdirSync, readFileSync } from 'node:fs';

// The unit of the times in /proc, fixed by the kernel's ABI.
const ticksPerSecond = 100;

/** A process may end between two reads; it then reads as empty. */
function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

/** The fields of /proc/PID/stat from the third on, since the second may hold spaces. */
function statFields(pid) {
  const text = readProc(pid, 'stat');
  return text.slice(text.lastIndexOf(')') + 2).split(' ');
}

/** The ids of a process and of all that descend from it. */
export function processTree(root) {
  const pids = readdirSync('/proc').map(Number).filter(Boolean);
  const parents = new Map(pids.map((pid) => [pid, Number(statFields(pid)[1])]));
  const tree = [root];
  for (const parent of tree) tree.push(...pids.filter((pid) => parents.get(pid) === parent));
  return tree;
}

/**
 * CPU time, with that of children that have ended, and memory of a process tree. `pssBytes` counts
 * a shared page once, where `rssBytes` counts it for each process.
 */
export function treeUsage(root = process.pid) {
  const usage = { cpuSeconds: 0, rssBytes: 0, pssBytes: 0, processes: 0 };
  for (const pid of processTree(root)) {
    const memory = readProc(pid, 'smaps_rollup');
    const bytes = (name) => 1024 * (memory.match(new RegExp(`^${name}: +(\\d+)`, 'm'))?.[1] ?? 0);
    for (const ticks of statFields(pid).slice(11, 15)) usage.cpuSeconds += ticks / ticksPerSecond;
    usage.rssBytes += bytes('Rss');
    usage.pssBytes += bytes('Pss');
    usage.processes++;
  }
  return usage;
}
