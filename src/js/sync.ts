export { s3 } from './sync/s3.js';
export { leaveSync, startSync } from './sync/start.js';
export type * from './types/sync.js';
