import { SyncCore } from '#sync-wasm';
import type { Lent } from '../storage/lent.js';
import type { LentStore } from './server.js';

export { default as instantiate } from '#sync-wasm';

export const create = ({ call, locks }: LentStore, page: Lent, encryption: unknown): SyncCore =>
  new SyncCore(call, locks, page, encryption);
