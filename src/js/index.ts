import base64 from '#wasm-base64';
import { embed } from './wasm.js';

embed(() => {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
});

export * from './api.js';
export { PersistentAIChatSession as default } from './session.js';
