import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

const millisecondsIn = { us: 0.001, ms: 1, s: 1000, m: 60_000 };

/** Reads the report of `wrk --latency`. `errors` counts socket errors and failed statuses. */
export function parseWrk(report) {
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

export async function wrk(url, { seconds = 3, connections = 64, threads = 1, headers = {} } = {}) {
  const flags = ['--latency', `-d${seconds}s`, `-c${connections}`, `-t${threads}`];
  for (const [name, value] of Object.entries(headers)) flags.push('-H', `${name}: ${value}`);
  return parseWrk((await promisify(execFile)('wrk', [...flags, url])).stdout);
}
