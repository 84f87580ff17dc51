import base64 from '#wasm-base64';
import { fromBase64 } from './core/base64.js';
import { embed } from './core/wasm.js';

embed(() => fromBase64(base64));

export * from './api.js';
export { PersistentAIChatSession as default } from './core/session.js';
