// Starts offloop and its peers, and measures them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildDir, freePort, quick, rootDir, treeUsage, wrk } from '../support/index.mjs';

export const seconds = quick ? 1 : 2;
export const workers = 2;
export const plainTasks = join(buildDir, 'bench/serve/tasks.so');
export const example = (name) => join(buildDir, 'examples', `${name}.so`);

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), 'offloop-bench-'));
  process.on('exit', () => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Resolves to the status, once the whole reply is in. */
export const ask = (url, options) =>
  new Promise((resolve, reject) => {
    get(url, options, (reply) => reply.on('end', () => resolve(reply.statusCode)).resume()).on(
      'error',
      reject,
    );
  });

async function start(program, args, env, findUrl) {
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let log = '';
  child.stderr.on('data', (text) => (log = (log + text).slice(-2000)));
  const exited = once(child, 'exit');
  const url = await Promise.race([findUrl(child), exited.then(() => undefined)]);
  if (!url) throw new Error(`${program} did not start: ${log}`);
  return { url, pid: child.pid, stop: () => (child.kill('SIGKILL'), exited) };
}

const announced = async ({ stdout }) => String(await once(stdout, 'data')).match(/http:\S+/)[0];

// Each of these returns a function that starts the server.

export const offloop =
  (module, ...flags) =>
  () =>
    start(
      join(buildDir, 'offloop'),
      ['serve', module, '--port=0', `--workers=${workers}`, ...flags],
      {},
      announced,
    );

export const node =
  ({ threads = 0, perWorker = 1, folder = '' } = {}) =>
  () =>
    start(
      process.execPath,
      [join(rootDir, 'bench/serve/peer-server.mjs'), threads, folder],
      { PER_WORKER: perWorker },
      announced,
    );

export const nginx = () => async () => {
  const [dir, port] = [tempDir(), await freePort()];
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${dir};`,
  );
  writeFileSync(
    join(dir, 'nginx.conf'),
    `daemon off; master_process off; pid ${dir}/pid; events { worker_connections 1000; }
     http { access_log off; keepalive_requests 1000000000; ${folders.join('')}
       server { listen 127.0.0.1:${port}; location / { return 200 'hello world'; } } }`,
  );
  const url = `http://127.0.0.1:${port}`;
  return start(
    'nginx',
    ['-e', 'stderr', '-c', join(dir, 'nginx.conf')],
    { PATH: `${process.env.PATH}:/usr/sbin` },
    async (child) => {
      while (child.exitCode === null && !(await ask(url).catch(() => 0))) await sleep(20);
      return child.exitCode === null && url;
    },
  );
};

export async function withServer(launch, action) {
  const server = await launch();
  try {
    return await action(server);
  } finally {
    await server.stop();
  }
}

/** wrk's figures after a warm-up, and the server's CPU time for each request. */
export async function measure(server, path, options) {
  await wrk(server.url + path, { ...options, seconds: 1 });
  const before = treeUsage(server.pid).cpuSeconds;
  const figures = await wrk(server.url + path, { seconds, ...options });
  if (figures.errors) throw new Error(`${figures.errors} requests to ${path} failed`);
  const usage = treeUsage(server.pid);
  return {
    ...figures,
    cpuUs: (1e6 * (usage.cpuSeconds - before)) / figures.requests,
    megabytes: usage.pssBytes / 2 ** 20,
  };
}
