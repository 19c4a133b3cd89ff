// A throw-away machine for one example. It has only loopback, where every host that the pages name
// resolves, and what it writes to the checkout or the system is gone when the test ends.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { rootDir } from '../support/paths.mjs';
import { commandsOf } from './pages.mjs';

const HOSTS = ['host', 'broker.internal', 'example.org', 'tasks.example.com'];
/** Commands that go on running, and what they print once they are up. */
const SERVERS = [
  { kind: 'http', command: /offloop serve |^make run$|^npm start$/, ready: /^listening on /m },
  { kind: 'worker', command: /offloop worker /, ready: /^ready/m },
];
const UNSHARE = ['-rnmpf', '--mount-proc', '--kill-child'];

const npmSetting = (name) =>
  execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim();
const npmSettings = {
  npm_config_cache: npmSetting('cache'),
  npm_config_registry: npmSetting('registry'),
};

const probe = ['mount', '-t', 'overlay', '-o', 'lowerdir=/etc:/usr', 'overlay', '/etc'];
/** The reason to skip the tests that need a machine, if there is one. */
export const noMachines =
  spawnSync('unshare', [...UNSHARE, ...probe]).status !== 0 &&
  'this system allows no user namespaces with overlay mounts';

/** Collects a child's output. `ended` gives its exit status. */
function watch(child) {
  const job = { child, stdout: '', all: '', ended: once(child, 'close').then(([code]) => code) };
  child.stdout.setEncoding('utf8').on('data', (text) => (job.stdout += text));
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (job.all += text));
  /** Waits until the output matches, and fails if the child ends first. */
  job.printed = async (pattern) => {
    const early = job.ended.then(() => pattern.test(job.all) || assert.fail(job.all));
    const more = () => [child.stdout, child.stderr].map((stream) => once(stream, 'data'));
    early.catch(() => {});
    while (!pattern.test(job.all)) await Promise.race([early, ...more()]);
    return job;
  };
  return job;
}

class Machine {
  #pid;
  #servers = new Map();

  constructor(pid, scratch) {
    this.#pid = pid;
    /** At first an empty project in which `offloop` can be imported. */
    this.folder = join(scratch, 'home/project');
    this.env = {
      PATH: `${scratch}/bin:${process.env.PATH}:/usr/local/bin:/usr/sbin:${rootDir}/build`,
      HOME: join(scratch, 'home'),
      OFFLOOP_NO_INSTALL: '1',
      npm_config_offline: 'true',
      ...npmSettings,
    };
  }

  /** Where the test's own process finds a file of the machine. */
  outside(path) {
    return `/proc/${this.#pid}/root${resolve(this.folder, path)}`;
  }

  write(files) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(this.outside(name)), { recursive: true });
      writeFileSync(this.outside(name), text);
    }
  }

  #spawn(line) {
    const spaces = ['-U', '-n', '-m', `--pid=/proc/${this.#pid}/ns/pid_for_children`];
    const enter = ['-t', this.#pid, ...spaces, '--preserve-credentials'];
    const shell = ['env', '-C', this.folder, 'bash', '-e', '-o', 'pipefail', '-c', line];
    const options = { env: this.env, stdio: ['ignore', 'pipe', 'pipe'], detached: true };
    return watch(spawn('nsenter', [...enter, ...shell], options));
  }

  /** Runs a command line, which must end with `status`, and returns its standard output. */
  async run(line, status = 0) {
    const job = this.#spawn(line);
    assert.equal(await job.ended, status, `${line}\n${job.all}`);
    return job.stdout.trim();
  }

  /** Leaves a command running, once it has printed `ready`. */
  start(line, ready) {
    return this.#spawn(line).printed(ready);
  }

  startBroker() {
    return this.start("redis-server --save ''", /Ready to accept/);
  }

  /** Starts a server of the pages in place of the last of its kind, as after Ctrl-C. */
  async #serve(line, { kind, ready }) {
    const last = this.#servers.get(kind);
    if (last) process.kill(-last.child.pid, 'SIGINT');
    await last?.ended;
    this.#servers.set(kind, await this.start(line.replace(/ &$/, ''), ready));
  }

  /**
   * Types a shell block in, and returns what each command printed. A session must print what it
   * shows. A comment after `curl` must be the reply, and may go on after a comma.
   * `instead` maps the commands that cannot run here to what stands in for them.
   */
  async type(block, instead = () => undefined) {
    const outputs = [];
    for (const { line: written, comment, output } of commandsOf(block)) {
      const line = instead(written) ?? written;
      const server = SERVERS.find(({ command }) => command.test(line));
      if (server) {
        await this.#serve(line, server);
        continue;
      }
      const isCurl = line.startsWith('curl ');
      const printed = await this.run(isCurl ? line.replace(' ', ' --fail-with-body ') : line);
      if (output !== undefined) assert.equal(printed, output, line);
      if (isCurl && comment)
        assert.ok(`${comment}, `.startsWith(`${printed}, `), `${line} gave ${printed}`);
      outputs.push(printed);
    }
    return outputs;
  }

  /** Makes a certificate for `host` in `folder`, and has the machine trust it. */
  async certify(host, folder) {
    await this.run(`mkdir -p ${folder} && cd ${folder}
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${host} \\
        -addext subjectAltName=DNS:${host} -keyout privkey.pem -out fullchain.pem
      mount --bind fullchain.pem /etc/ssl/certs/ca-certificates.crt`);
  }
}

export async function startMachine(t) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'offloop-docs-')));
  const script = join(rootDir, 'tests/docs/machine.sh');
  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const init = watch(spawn('unshare', [...UNSHARE, script, scratch, rootDir, ...HOSTS], { env }));
  t.after(async () => {
    init.child.stdin.end();
    await init.ended;
    execFileSync('unshare', ['-r', 'rm', '-rf', scratch]); // an overlay leaves unreadable folders
  });
  await init.printed(/^ready$/m);
  return new Machine(init.child.pid, scratch);
}
