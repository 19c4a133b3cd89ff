import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { buildDir, rootDir } from '../support/paths.mjs';

export const nativeTasks = join(buildDir, 'tests/chaos/tasks.so');
export const scriptTasks = join(rootDir, 'tests/chaos/tasks.mjs');

/** A module's file, which `edit` replaces with the next generation. */
export class Code {
  generation = -1;
  #original;

  constructor(original, folder) {
    this.#original = readFileSync(original, 'latin1');
    this.path = join(folder, `tasks${extname(original)}`);
    this.edit();
  }

  edit() {
    const stamp = `generation ${String(++this.generation).padStart(6, '0')}`;
    const text = this.#original.replaceAll('generation 000000', stamp);
    writeFileSync(`${this.path}.new`, text, 'latin1');
    renameSync(`${this.path}.new`, this.path);
  }
}
