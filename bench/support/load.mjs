import { execFile, execFileSync } from 'node:child_process';
import { promisify } from 'node:util';

const millisecondsIn = { us: 0.001, ms: 1, s: 1000, m: 60_000 };

/** Reads the report of `wrk --latency`. `errors` counts socket errors and failed statuses. */
function parseWrk(report) {
  const field = (pattern) => {
    const match = report.match(pattern);
    if (!match) throw new Error(`wrk's report lacks ${pattern}:\n${report}`);
    return match;
  };
  const latency = (percent) => {
    const [, value, unit] = field(new RegExp(`^ +${percent}% +([\\d.]+)(\\w+)`, 'm'));
    return value * millisecondsIn[unit];
  };
  const socketErrors = report.match(/Socket errors: (.*)/)?.[1].match(/\d+/g) ?? [];
  const failedStatuses = Number(report.match(/Non-2xx or 3xx responses: (\d+)/)?.[1] ?? 0);
  return {
    requests: Number(field(/(\d+) requests in/)[1]),
    perSecond: Number(field(/Requests\/sec: +([\d.]+)/)[1]),
    p50Ms: latency(50),
    p99Ms: latency(99),
    errors: socketErrors.reduce((sum, count) => sum + Number(count), failedStatuses),
  };
}

/** wrk counts only whole seconds, but it also reports when it is interrupted. */
function wrkWords(url, { seconds, connections = 64, script, words = [] }) {
  const flags = ['--latency', '--timeout=30s', '-d1h', '-t1', `-c${connections}`];
  if (script) flags.push('-s', script);
  return ['--preserve-status', '-sINT', '-k9', seconds, 'wrk', ...flags, url, '--', ...words];
}

// It keeps its heap, or page faults would slow it when requests differ in size.
const env = { ...process.env, MALLOC_TRIM_THRESHOLD_: 2 ** 28, MALLOC_MMAP_THRESHOLD_: 2 ** 25 };

export const wrk = async (url, options) =>
  parseWrk((await promisify(execFile)('timeout', wrkWords(url, options), { env })).stdout);

export const wrkSync = (url, options) =>
  parseWrk(execFileSync('timeout', wrkWords(url, options), { env, encoding: 'utf8' }));
