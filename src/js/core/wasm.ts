// Starts the wasm module, once for both entries.

import instantiate, { initSync } from '#wasm';
import { unpack } from './packed.js';

let compiled: WebAssembly.Module | undefined;
let embedded: (() => BufferSource) | undefined;

export function embed(bytes: () => BufferSource): void {
  embedded = bytes;
}

export function isStarted(): boolean {
  return compiled !== undefined;
}

export async function start(module: WebAssembly.Module): Promise<void> {
  await instantiate({ module_or_path: module });
  compiled ??= module;
}

/** Call before any use of the module's exports. */
export function ensureStarted(): WebAssembly.Module {
  if (compiled) return compiled;
  if (!embedded) throw new Error('chatkeep/slim needs "await init()" before any other use');
  const module = new WebAssembly.Module(unpack(new WebAssembly.Module(embedded())));
  initSync({ module });
  return (compiled = module);
}
