import { SyncCore } from '#sync-wasm';
import type { Lent } from '../storage/lent.js';
import type { LentStore } from './server.js';

export { default as instantiate } from '#sync-wasm';

export const create = (
  { call, locks }: LentStore,
  page: Lent,
  ...setup: [encryption: unknown, tables: string[], moves: boolean]
): SyncCore => new SyncCore(call, locks, page, ...setup);
