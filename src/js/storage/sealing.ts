// Starts the sealing wasm, which is in this file and so is downloaded with it.

import instantiate, { ArchiveCore, SealCore } from '#sealing-wasm';
import base64 from '#sealing-wasm-base64';
import { compileEmbedded } from '../core/wasm.js';

let starting: Promise<unknown> | undefined;

export async function loadSealing(): Promise<{ SealCore: typeof SealCore; ArchiveCore: typeof ArchiveCore }> {
  if (!globalThis.crypto?.subtle) {
    const message = 'encryption needs WebCrypto, and so a secure origin such as https or localhost';
    throw Object.assign(new Error(message), { code: 'APP_DATA_STORAGE_UNAVAILABLE' });
  }
  await (starting ??= instantiate({ module_or_path: compileEmbedded(base64) }));
  return { SealCore, ArchiveCore };
}
