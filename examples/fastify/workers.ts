import { availableParallelism } from 'node:os';

export const WORKERS = Math.max(2, availableParallelism());
