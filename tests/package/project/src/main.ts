import { Pool } from 'offloop';
import type * as tasks from './tasks.ts';

// The task file lies beside this one and has its extension, both as source and once built.
const extension = import.meta.url.endsWith('.ts') ? 'ts' : 'js';
const filename = new URL(import.meta.url.replace(/[^/]*$/, `tasks.${extension}`));

for (const mode of ['thread', 'process'] as const) {
  const pool = new Pool<typeof tasks>({ filename, mode });
  console.log(await pool.tasks.describe(10));
  await pool.close();
}
