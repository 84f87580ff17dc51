import { TransferCore } from '#transfer-wasm';
import type { Lent } from '../storage/lent.js';
import type { LentStore } from './server.js';

export { default as instantiate } from '#transfer-wasm';

export const create = ({ call, locks }: LentStore, page: Lent): TransferCore => new TransferCore(call, locks, page);
