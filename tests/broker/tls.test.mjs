import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { rootDir } from '../support/paths.mjs';
import { freePort } from '../support/ports.mjs';
import { Scene, gives, status } from './support.mjs';

/** A broker whose certificate is its own authority, and names only `name`. */
async function secureScene(t, name) {
  const scene = new Scene(t);
  const [key, certificate] = ['key.pem', 'certificate.pem'].map((file) => join(scene.folder, file));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker';
  const names = ['-addext', `subjectAltName=${name}`, '-keyout', key, '-out', certificate];
  execFileSync('openssl', [...request.split(' '), ...names], { stdio: 'pipe' });
  const port = await freePort();
  const files = ['--tls-cert-file', certificate, '--tls-key-file', key];
  await scene.broker({ flags: ['--tls-port', port, ...files, '--tls-auth-clients', 'no'] });
  return { scene, port, env: { SSL_CERT_FILE: certificate } };
}

for (const [name, host] of [
  ['DNS:localhost', 'localhost'],
  ['IP:127.0.0.1', '127.0.0.1'],
]) {
  test(`rediss:// works with a trusted certificate for ${name}`, async (t) => {
    const { scene, port, env } = await secureScene(t, name);
    const url = `rediss://${host}:${port}`;
    await scene.worker({ url, env });
    const caller = scene.caller({ url, env });
    const inputs = Array.from({ length: 300 }, (_, i) => `${i}`.repeat(i * 50));
    const results = await Promise.all(inputs.map((input) => caller.call('echo', input)));
    assert.deepEqual(results, inputs.map(gives));
  });
}

test("a Node pool verifies the certificate with Node's own OpenSSL", async (t) => {
  const { scene, port, env } = await secureScene(t, 'DNS:localhost');
  await scene.worker();
  const code = `new (require('${rootDir}/node').Pool)({ mode: 'remote', filename: 'tasks.so' })
    .tasks.echo('hi').then(String, (error) => error.message).then(console.log)`;
  for (const [host, expected] of [
    ['localhost', /^hi$/m],
    ['127.0.0.1', /IP address mismatch/],
  ]) {
    const OFFLOOP_BROKER = `rediss://${host}:${port}`;
    await scene.start(['node', '-e', code], { env: { ...env, OFFLOOP_BROKER } }).says(expected);
  }
});

test('a certificate that is not trusted, or names another host, is refused', async (t) => {
  const { scene, port, env } = await secureScene(t, 'DNS:elsewhere.test');
  for (const [host, trust, cause] of [
    ['localhost', {}, /certificate is not accepted: self.signed/],
    ['localhost', env, /certificate is not accepted: hostname mismatch/],
    ['127.0.0.1', env, /certificate is not accepted: IP address mismatch/],
  ]) {
    const how = { url: `rediss://${host}:${port}`, env: trust };
    const result = await scene.caller(how).call('echo', '');
    assert.equal(result.status, status.broker);
    assert.match(result.text, cause);
    const worker = scene.startWorker(how);
    assert.equal(await worker.ended, 1);
    assert.match(worker.log, cause);
  }
});

test('rediss:// never falls back to plain text', async (t) => {
  const scene = new Scene(t);
  await scene.broker();
  await scene.worker();
  const caller = scene.caller({ url: scene.url.replace('redis', 'rediss'), lease: 600 });
  assert.equal((await caller.call('note', 'secret')).status, status.broker);
  assert.deepEqual(scene.traces(), []);
});
