import base64 from '#wasm-base64';
import unpacker from '#unpacker-base64';
import { unpack } from './core/packed.js';
import { embed } from './core/wasm.js';

embed(() => unpack(base64, unpacker));

export * from './api.js';
export { PersistentAIChatSession as default } from './core/session.js';
