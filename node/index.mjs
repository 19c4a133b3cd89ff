import Pool from './index.js';

export default Pool;
export { Pool, Pool as Piscina };
export const {
  currentTask,
  isWorkerThread,
  move,
  onWorkerExit,
  queueOptionsSymbol,
  transferableSymbol,
  valueSymbol,
  version,
  workerData,
} = Pool;
