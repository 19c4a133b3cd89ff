// Real brokers, machines and callers, each in a process of its own.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildDir } from '../support/paths.mjs';
import { freePort } from '../support/ports.mjs';

export const offloop = join(buildDir, 'offloop');
export const moduleOf = (version) => join(buildDir, `tests/broker/version_${version}.so`);
export const status = { workerDied: -6, broker: -16 };
export const durable = ['--appendonly', 'yes', '--appendfsync', 'always'];

const endsWithUs = ['setpriv', '--pdeathsig', 'KILL'];

export async function until(condition) {
  while (!(await condition())) await sleep(10);
}

/** What one test starts. All of it ends with the test. `prefix` is a command to run things under. */
export class Scene {
  folder = mkdtempSync(join(tmpdir(), 'offloop-broker-'));
  #children = [];

  constructor(t) {
    t.after(async () => {
      await Promise.all(this.#children.map((child) => child.end('SIGKILL')));
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  start(words, { prefix = [], env = {} } = {}) {
    const [command, ...rest] = [...prefix, ...endsWithUs, ...words].map(String);
    const child = spawn(command, rest, { env: { ...process.env, TRACES: this.folder, ...env } });
    this.#children.push(child);
    child.out = child.log = '';
    child.stdout.on('data', (text) => (child.out += text));
    child.stderr.on('data', (text) => (child.log += text));
    child.stdin.on('error', () => {});
    child.ended = once(child, 'close').then(([code]) => code);
    child.end = (signal) => (child.kill(signal), child.ended);
    child.says = async (pattern) => {
      let hasEnded = false;
      child.ended.then(() => (hasEnded = true));
      await until(() => hasEnded || pattern.test(child.out + child.log));
      assert.match(child.out + child.log, pattern);
      return (child.out + child.log).match(pattern);
    };
    return child;
  }

  async broker({ port, flags = [], program = 'redis-server', ...how } = {}) {
    port ??= await freePort();
    const place = ['--bind', '127.0.0.1', '--port', port, '--dir', this.folder, '--save', ''];
    const child = this.start([program, ...place, ...flags], how);
    await child.says(/Ready to accept/);
    const [command, ...rest] = [...(how.prefix ?? []), 'redis-cli', '-p', String(port)];
    this.ask = (...words) =>
      execFileSync(command, [...rest, ...words], { encoding: 'utf8' }).trim();
    this.url = `redis://127.0.0.1:${port}`;
    return Object.assign(child, { port });
  }

  startWorker({ module = moduleOf(1), url = this.url, flags = [], env, ...how } = {}) {
    const words = [offloop, 'worker', module, '--workers', 1, ...flags];
    return this.start(words, { ...how, env: { OFFLOOP_BROKER: url, ...env } });
  }

  async worker(options) {
    const child = this.startWorker(options);
    await child.says(/^ready$/m);
    return child;
  }

  /** A C program with a remote pool. `call` gives `{ status, text }`. */
  caller({ url = this.url, lease, ...how } = {}) {
    const program = join(buildDir, 'tests/broker/caller');
    const child = this.start([program, url, ...(lease ? [lease] : [])], how);
    const pending = new Map();
    createInterface(child.stdout).on('line', (line) => {
      const [, id, code, text] = line.match(/^(\d+) (\S+) (.*)/);
      assert.ok(pending.has(id), `call ${id} settled twice`);
      pending.get(id)({ status: Number(code), text });
      pending.delete(id);
    });
    let lastId = 0;
    child.call = (task, input, retries = 0) =>
      new Promise((resolve) => {
        pending.set(String(++lastId), resolve);
        child.stdin.write(`${lastId} ${retries} ${task} ${input}\n`);
      });
    return child;
  }

  /** The lines that tasks have logged. */
  traces() {
    const log = join(this.folder, 'log');
    return existsSync(log) ? readFileSync(log, 'utf8').split('\n').slice(0, -1) : [];
  }

  traced(line, count = 1) {
    return until(() => this.traces().filter((each) => each === line).length >= count);
  }

  release(name) {
    writeFileSync(join(this.folder, name), '');
  }
}

export const gives = (text) => ({ status: 0, text });
