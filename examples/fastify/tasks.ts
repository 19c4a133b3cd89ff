// Runs in the workers. Each exported function is a task.
import { randomBytes, scryptSync, timingSafeEqual } from 'node:crypto';
import { WORKERS } from './workers.ts';

export interface Credential {
  salt: Buffer;
  hash: Buffer;
}

function hashOf(password: string, salt: Buffer): Buffer {
  return scryptSync(password.normalize('NFKC'), salt, 32, { N: 2 ** 15, p: 3, maxmem: 2 ** 26 });
}

export function hashPassword(password: string): Credential {
  const salt = randomBytes(16);
  return { salt, hash: hashOf(password, salt) };
}

export function checkPassword({
  password,
  salt,
  hash,
}: Credential & { password: string }): boolean {
  return timingSafeEqual(hashOf(password, salt), hash);
}

/** An HTML table of the longest Collatz sequence in each tenth of the numbers up to `limit`. */
export function renderReport(limit: number): string {
  const rows = [];
  for (let part = 0; part < 10; part++) {
    const first = Math.floor((limit * part) / 10) + 1;
    const last = Math.floor((limit * (part + 1)) / 10);
    let best = { start: first, steps: 0 };
    for (let start = first; start <= last; start++) {
      let steps = 0;
      for (let n = start; n !== 1; steps++) n = n % 2 === 0 ? n / 2 : 3 * n + 1;
      if (steps > best.steps) best = { start, steps };
    }
    rows.push(`<tr><td>${first} to ${last}<td>${best.start}<td>${best.steps}`);
  }
  return `<!doctype html><title>Longest Collatz sequences</title>
<table><tr><th>Range<th>Start<th>Steps\n${rows.join('\n')}</table>`;
}
// Reports never hold every worker, so a login does not wait for one.
renderReport.concurrency = WORKERS - 1;
renderReport.timeout = 60_000;
renderReport.cache = true;
