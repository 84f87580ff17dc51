export { s3 } from './sync/s3.js';
export { startSync } from './sync/start.js';
export type * from './types/sync.js';
