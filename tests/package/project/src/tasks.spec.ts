import { Pool } from 'offloop';
import { expect, test } from 'vitest';
import * as tasks from './tasks.ts';

test.each(['thread', 'process'] as const)('a task runs in a %s', async (mode) => {
  const pool = new Pool<typeof tasks>({
    filename: new URL('./tasks.ts', import.meta.url),
    execArgv: ['--import', 'tsx'],
    mode,
  });
  expect(await pool.tasks.describe(10)).toBe('describe(10) is 89, in a worker: true');
  await pool.close();
});

test('a task runs on the loop, where vitest has compiled it', async () => {
  const pool = new Pool<typeof tasks>({ module: tasks });
  expect(await pool.tasks.describe(10)).toBe('describe(10) is 89, in a worker: false');
  await pool.close();
});
