// offloop and its peers behind one interface, with two workers unless a load asks for more.
// `runWith` takes a call's options, and only pools that honour a `signal` have it.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const WORKERS = 2;
export const taskFile = (name) => fileURLToPath(new URL(`../tasks/${name}`, import.meta.url));
export const loadOffloop = () => import('../../../node/index.mjs');

const sized = (workers) => ({ minThreads: workers, maxThreads: workers });

function likePiscina(pool) {
  return {
    run: (name, input, transferList) => pool.run(input, { name, transferList }),
    runWith: (input, options) => pool.run(input, options),
    close: () => pool.destroy(),
    pool,
  };
}

const offloop =
  (mode) =>
  async ({ file = 'offloop.cjs', workers = WORKERS, ...options } = {}) => {
    const { Pool } = await loadOffloop();
    const size = mode === 'loop' ? {} : sized(workers);
    return likePiscina(new Pool({ filename: taskFile(file), mode, ...size, ...options }));
  };

const piscina =
  (concurrentTasksPerWorker) =>
  async ({ file = 'piscina.cjs', workers = WORKERS } = {}) => {
    const { Piscina } = await import('piscina');
    return likePiscina(
      new Piscina({
        filename: taskFile(file),
        concurrentTasksPerWorker,
        recordTiming: false,
        ...sized(workers),
      }),
    );
  };

const tinypool =
  (options) =>
  async ({ workers = WORKERS } = {}) => {
    const { Tinypool } = await import('tinypool');
    const filename = taskFile('tinypool.mjs');
    return likePiscina(
      new Tinypool({ filename, concurrentTasksPerWorker: 50, ...sized(workers), ...options }),
    );
  };

const workerpool =
  (workerType, serialization) =>
  async ({ workers = WORKERS } = {}) => {
    const { default: peer } = await import('workerpool');
    const options = {
      minWorkers: workers,
      maxWorkers: workers,
      workerType,
      forkOpts: { serialization },
    };
    const pool = peer.pool(taskFile('workerpool.cjs'), options);
    return {
      run: (name, input, transfer) => pool.exec(name, [input], transfer && { transfer }),
      close: () => pool.terminate(true),
    };
  };

const poolifier =
  (type, serialization) =>
  async ({ workers = WORKERS } = {}) => {
    const peer = await import('poolifier');
    const settings = { serialization };
    const pool = new peer[type](workers, taskFile('poolifier.cjs'), { settings });
    while (!pool.info.ready) await sleep(5);
    return {
      run: (name, input) => pool.execute(input, name),
      runWith: (input, { name, signal }) => pool.execute(input, name, signal),
      // It does not always end.
      close: () => Promise.race([pool.destroy(), sleep(500)]),
    };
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
  'offloop on the loop': { kind: 'loop', open: offloop('loop') },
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
