import { currentTask, isWorkerThread } from 'offloop';
import { fibo } from './fibo.ts';

export function describe(n: number): string {
  return `${currentTask()?.name}(${n}) is ${fibo(n)}, in a worker: ${isWorkerThread}`;
}
