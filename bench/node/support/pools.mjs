// offloop and its peers behind one interface, each with two workers.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const WORKERS = 2;
export const taskFile = (name) => fileURLToPath(new URL(`../tasks/${name}`, import.meta.url));
export const loadOffloop = () => import('../../../node/index.mjs');

const size = { minThreads: WORKERS, maxThreads: WORKERS };

function likePiscina(pool) {
  return {
    run: (name, input, transferList) => pool.run(input, { name, transferList }),
    close: () => pool.destroy(),
  };
}

const offloop =
  (mode) =>
  async (file = 'offloop.cjs') => {
    const { Pool } = await loadOffloop();
    return likePiscina(new Pool({ filename: taskFile(file), mode, ...size }));
  };

const piscina =
  (concurrentTasksPerWorker) =>
  async (file = 'piscina.cjs') => {
    const { Piscina } = await import('piscina');
    return likePiscina(
      new Piscina({ filename: taskFile(file), concurrentTasksPerWorker, ...size }),
    );
  };

const tinypool = (options) => async () => {
  const { Tinypool } = await import('tinypool');
  const filename = taskFile('tinypool.mjs');
  return likePiscina(new Tinypool({ filename, concurrentTasksPerWorker: 50, ...size, ...options }));
};

const workerpool = (workerType, serialization) => async () => {
  const { default: peer } = await import('workerpool');
  const options = {
    minWorkers: WORKERS,
    maxWorkers: WORKERS,
    workerType,
    forkOpts: { serialization },
  };
  const pool = peer.pool(taskFile('workerpool.cjs'), options);
  return {
    run: (name, input, transfer) => pool.exec(name, [input], transfer && { transfer }),
    close: () => pool.terminate(true),
  };
};

const poolifier = (type, serialization) => async () => {
  const peer = await import('poolifier');
  const pool = new peer[type](WORKERS, taskFile('poolifier.cjs'), { settings: { serialization } });
  while (!pool.info.ready) await sleep(5);
  return { run: (name, input) => pool.execute(input, name), close: () => pool.destroy() };
};

/** `json` pools carry only what JSON does; `moves` ones transfer in both directions. */
export const pools = {
  offloop: { kind: 'thread', open: offloop('thread'), moves: true },
  piscina: { kind: 'thread', open: piscina(50), moves: true },
  'piscina, one call a worker': { kind: 'thread', open: piscina(1), forLongCalls: true },
  tinypool: { kind: 'thread', open: tinypool({}), moves: true },
  workerpool: { kind: 'thread', open: workerpool('thread'), moves: true },
  poolifier: { kind: 'thread', open: poolifier('FixedThreadPool') },
  'offloop processes': { kind: 'process', open: offloop('process') },
  ...Object.fromEntries(
    ['json', 'advanced'].flatMap((serialization) =>
      Object.entries({
        tinypool: tinypool({ runtime: 'child_process', serialization }),
        workerpool: workerpool('process', serialization),
        poolifier: poolifier('FixedClusterPool', serialization),
      }).map(([name, open]) => [
        `${name} ${serialization}`,
        { kind: 'process', open, json: serialization === 'json' },
      ]),
    ),
  ),
};
