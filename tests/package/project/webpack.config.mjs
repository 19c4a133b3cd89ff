import { resolve } from 'node:path';

export default {
  mode: 'production',
  target: 'node20',
  entry: {
    main: './dist/tsc/main.js',
    // Without `library`, webpack drops the exports that nothing imports: the tasks.
    tasks: { import: './dist/tsc/tasks.js', library: { type: 'module' } },
  },
  externals: { offloop: 'module offloop' },
  experiments: { outputModule: true },
  output: { path: resolve('dist/webpack'), filename: '[name].js', module: true },
  // Or else import.meta.url is fixed to the source file's.
  module: { parser: { javascript: { importMeta: false, url: false } } },
};
