// The same transfers as on a runtime that has no depot.
import { createRequire } from 'node:module';

createRequire(import.meta.url)('../../node/shared/depot.js').Depot.open = () => undefined;
await import('./transfers.test.mjs');
