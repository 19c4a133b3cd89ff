import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { rootDir } from '../../support/paths.mjs';
import { example } from '../example.mjs';

/** systemd does not run on the machine, so this does what it would do with the unit. */
const START_UNIT = `. <(sed -n 's/^EnvironmentFile=/set -a; . /p; s/^ExecStart=/exec /p' /etc/systemd/system/offloop.service) # offloop serve `;

const temporaryPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
  (kind) => `${kind}_temp_path /run/${kind};`,
);
const NGINX = `daemon off; master_process off; user root; pid /run/nginx.pid; error_log stderr notice;
  events {} http { access_log off; ${temporaryPaths.join('')} include /etc/nginx/conf.d/offloop.conf; }`;

async function callThroughNginx(machine, curl) {
  await machine.certify('tasks.example.com', '/etc/ssl/offloop');
  machine.write({ '/run/nginx.conf': NGINX, file: 'some bytes' });
  await machine.run('cp deploy/nginx.conf /etc/nginx/conf.d/offloop.conf');
  await machine.start('nginx -e stderr -c /run/nginx.conf', /getrlimit/);
  await machine.run(
    'until curl -fs https://tasks.example.com/_offloop/health; do sleep 0.05; done',
  );
  const digest = createHash('sha256').update('some bytes').digest('hex');
  assert.deepEqual(await machine.type(curl), [digest]);
}

async function scrape(machine, configuration) {
  machine.write({
    '/etc/prometheus/offloop-token': machine.env.TOKEN,
    '/run/prometheus.yml': `global: { scrape_interval: 1s }\n${configuration}`,
  });
  const flags = '--config.file /run/prometheus.yml --storage.tsdb.path /run/prometheus';
  await machine.start(`prometheus ${flags}`, /ready to receive web requests/);
  const query = 'curl -f localhost:9090/api/v1/query?query=offloop_runs_total';
  while (!/"task":"sha256"/.test(await machine.run(query))) await setTimeout(200);
}

example(
  'docs/deploy.md',
  'the service is set up, called through nginx and scraped',
  ['systemctl', 'curl -H', 'scrape_configs'],
  async (machine, setUp, curl, configuration) => {
    machine.folder = rootDir;
    await machine.run('cp build/examples/digest.so tasks.so');
    await machine.type(setUp, (line) => (line.includes('systemctl') ? START_UNIT : undefined));
    machine.env.TOKEN = await machine.run('cut -d= -f2 /etc/offloop/env');
    await callThroughNginx(machine, curl);
    await scrape(machine, configuration);
  },
);
