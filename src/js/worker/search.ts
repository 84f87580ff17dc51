import { SearchCore } from '#search-wasm';
import type { LentStore } from './server.js';

export { default as instantiate } from '#search-wasm';

export const create = ({ call, locks }: LentStore): SearchCore => new SearchCore(call, locks);
