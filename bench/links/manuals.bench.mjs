// Two real manuals, against lychee on a folder and against linkinator on a crawl.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { buildDir, printTable, quick, ratio, rootDir } from '../support/index.mjs';
import { leaveNetwork, measure, measureOffloop, scratchFolder } from './support.mjs';

const hasLychee = () => !spawnSync('lychee', ['--version']).error;
const peerFolder = join(buildDir, 'bench/lychee');
process.env.PATH += `:${peerFolder}/bin`;
if (!hasLychee() && !process.env.OFFLOOP_BENCH_ISOLATED)
  spawnSync('micromamba', ['create', '-y', '-p', peerFolder, '-c', 'conda-forge', 'lychee=0.23']);

leaveNetwork();
const runs = quick ? 1 : 3;
const headings = ['checker', 'seconds', 'CPU seconds', 'MB', 'files at fault', 'time', 'memory'];

function row(name, result, broken, ours) {
  const { seconds, cpuSeconds, megabytes } = result;
  const ratios = [ratio(seconds, ours.seconds), ratio(megabytes, ours.megabytes)];
  return [name, seconds, cpuSeconds, megabytes, new Set(broken).size, ...ratios];
}

const urls = (entries) => entries.map((entry) => entry.url.split('#')[0]);
const ourRow = (ours) => row('offloop', ours, urls(ours.report.broken), ours);

async function checkFolder(fragments) {
  const folder = '/usr/share/doc/python3.11/html';
  const ours = await measureOffloop([folder, ...(fragments ? [] : ['--no-fragments'])], runs);
  const rows = [ourRow(ours)];
  const version = spawnSync('lychee', ['--version'], { encoding: 'utf8' }).stdout?.trim();
  if (version) {
    const flags = ['--offline', '--no-progress', '--format', 'json', '--root-dir', folder];
    if (fragments) flags.push('--include-fragments');
    const theirs = await measure(['lychee', ...flags, `${folder}/**/*.html`], runs);
    rows.push(row(version, theirs, urls(Object.values(theirs.report.error_map).flat()), ours));
  }
  const title = `Python's manual as a folder, ${fragments ? 'with' : 'without'} fragments`;
  printTable(title, headings, rows);
  if (!version) console.log('lychee is not on PATH; conda-forge has it.\n');
}

async function startNginx(root, url) {
  const folder = scratchFolder();
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; user root; events { worker_connections 8192; }
     http { include /etc/nginx/mime.types; access_log off; sendfile on; log_not_found off;
       ${temporary.map((name) => `${name}_temp_path .;`).join(' ')}
       server { listen ${new URL(url).host} backlog=4096; root ${root}; } }`,
  );
  const flags = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  const nginx = spawn('/usr/sbin/nginx', flags, { stdio: 'inherit' });
  while (!(await fetch(url, { method: 'HEAD' }).catch(() => null))) {
    if (nginx.exitCode !== null) throw new Error('nginx did not start');
    await setTimeout(20);
  }
  return nginx;
}

async function crawl() {
  const url = 'http://127.0.0.1:8080/';
  const nginx = await startNginx('/usr/share/doc/postgresql-doc-15/html', url);
  try {
    const ours = await measureOffloop([url], runs);
    const linkinator = join(rootDir, 'bench/node_modules/.bin/linkinator');
    const flags = ['--recurse', '--check-fragments', '--format', 'json', '--verbosity', 'error'];
    const theirs = await measure([linkinator, url, ...flags, '--skip', `^(?!${url})`], runs);
    printTable("PostgreSQL's manual, crawled from nginx, with fragments", headings, [
      ourRow(ours),
      row('linkinator', theirs, urls(theirs.report.links), ours),
    ]);
  } finally {
    if (nginx.kill()) await once(nginx, 'exit');
  }
}

await checkFolder(true);
await checkFolder(false);
await crawl();
