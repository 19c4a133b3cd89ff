// Hosts in network namespaces of their own are killed, cut off and added while the broker restarts.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { Scene, durable, gives, status, until } from './support.mjs';

const canIsolate = spawnSync('unshare', ['-rn', 'nft', 'add', 'table', 'probe']).status === 0;
const skip = !canIsolate && 'this system allows no network namespaces with nftables';

function run(prefix, script) {
  const [command, ...rest] = prefix;
  execFileSync(command, [...rest, 'sh', '-ec', script]);
}

/** A namespace lives as long as the process that holds it. */
async function namespace(scene, maker) {
  const holder = scene.start([...maker, 'sh', '-c', 'echo made; exec cat']);
  await holder.says(/made/);
  const prefix = ['nsenter', '-t', `${holder.pid}`, '-U', '-n', '--preserve-credentials'];
  run(prefix, 'ip link set lo up');
  return { pid: holder.pid, prefix };
}

/** A host with a wire of its own to the hub, where the broker runs. */
async function addHost(scene, hub, number) {
  const { pid, prefix } = await namespace(scene, [...hub.prefix, 'unshare', '-n']);
  const [wire, net] = [`wire${number}`, `10.77.${number}`];
  run(
    hub.prefix,
    `ip link add ${wire} type veth peer name eth0 netns ${pid}
     ip address add ${net}.1/24 dev ${wire}; ip link set ${wire} up`,
  );
  run(prefix, `ip address add ${net}.2/24 dev eth0; ip link set eth0 up`);
  const drop = (hook) => `chain ${hook} { type filter hook ${hook} priority 0; policy drop; };`;
  return {
    prefix,
    url: `redis://${net}.1:6379`,
    cut: () => run(prefix, `nft 'table inet cut { ${drop('input')} ${drop('output')} }'`),
    mend: () => run(prefix, 'nft delete table inet cut'),
  };
}

test('10,000 calls each settle once, with their own result', { skip }, async (t) => {
  const scene = new Scene(t);
  const hub = await namespace(scene, ['unshare', '-rn']);
  const flags = [...durable, '--bind', '0.0.0.0', '--protected-mode', 'no'];
  const startBroker = () => scene.broker({ prefix: hub.prefix, port: 6379, flags });
  let broker = await startBroker();
  let hostCount = 0;
  const addMachine = async () => {
    const host = await addHost(scene, hub, ++hostCount);
    const { prefix, url } = host;
    const worker = await scene.worker({ prefix, url, flags: ['--workers', 4, '--lease', '3s'] });
    return { ...host, worker };
  };
  const machines = [await addMachine(), await addMachine(), await addMachine()];
  const callerHosts = [await addHost(scene, hub, 101), await addHost(scene, hub, 102)];
  const callers = callerHosts.map(({ prefix, url }) => scene.caller({ prefix, url }));

  const restartBroker = async () => {
    await broker.end('SIGKILL');
    broker = await startBroker();
  };
  const faults = [
    () => machines[0].worker.end('SIGKILL'),
    async () => machines.push(await addMachine()),
    restartBroker,
    () => machines[1].cut(),
    () => callerHosts[0].cut(),
    () => callerHosts[0].mend(),
    async () => {
      await until(() => scene.ask('HLEN', 'offloop:{default}:machines') === '2');
      machines[1].mend();
    },
    restartBroker,
    () => machines[2].worker.end('SIGTERM'),
    () => machines[3].worker.end('SIGKILL'),
  ];

  // Every third call may run again. Each fault strikes while a thousand calls are under way.
  const calls = [];
  const mayRetry = (i) => i % 3 === 0;
  for (const fault of faults) {
    const first = calls.length;
    for (let i = first; i < first + 1000; i++)
      calls.push(callers[i % 2].call(i % 4 < 2 ? 'nap' : 'note', i, mayRetry(i) ? 5 : 0));
    await Promise.race(calls.slice(first + 200, first + 300));
    await fault();
  }
  const results = await Promise.all(calls);

  const runs = new Map();
  for (const line of scene.traces()) runs.set(line, (runs.get(line) ?? 0) + 1);
  let died = 0;
  results.forEach((result, i) => {
    if (!mayRetry(i)) assert.ok((runs.get(`${i}`) ?? 0) <= 1, `call ${i} ran twice`);
    if (result.status === status.workerDied && !mayRetry(i)) died++;
    else assert.deepEqual(result, gives(`${i}`));
  });
  t.diagnostic(`${died} of ${results.length} calls died with their machine`);
  assert.ok(died <= 3 * (256 + 4), `${died} calls are more than three machines can have held`);
  await machines[1].worker.says(/lease has run out/);

  for (const caller of callers) caller.stdin.end();
  assert.deepEqual(await Promise.all(callers.map((caller) => caller.ended)), [0, 0]);
  await until(() => scene.ask('ZCARD', 'offloop:{default}:leases') === '1');
  assert.equal(await machines[1].worker.end('SIGTERM'), 0);
  assert.equal(scene.ask('KEYS', '*'), '');
});
