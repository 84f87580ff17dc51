// Starts the wasm module, once for both entries.

import instantiate, { initSync } from '#wasm';
import { fromBase64 } from './base64.js';
import { packedEngine, unpack } from './packed.js';

let started: { file: WebAssembly.Module; engine: WebAssembly.Module } | undefined;
let embedded: (() => BufferSource) | undefined;

export function embed(bytes: () => BufferSource): void {
  embedded = bytes;
}

export function isStarted(): boolean {
  return started !== undefined;
}

/** `file` is chatkeep.wasm. */
export async function start(file: WebAssembly.Module): Promise<void> {
  const engine = await compilePacked(packedEngine(file), file);
  await instantiate({ module_or_path: engine });
  started ??= { file, engine };
}

/** Call before any use of the module's exports. */
export function ensureStarted(): WebAssembly.Module {
  return startedNow().engine;
}

/** For the wasm that is loaded on demand, which has no decoder of its own. */
export async function compileEmbedded(base64: string): Promise<WebAssembly.Module> {
  return compilePacked(fromBase64(base64), startedNow().file);
}

async function compilePacked(packed: Uint8Array, file: WebAssembly.Module): Promise<WebAssembly.Module> {
  return WebAssembly.compile(unpack(packed, await WebAssembly.instantiate(file)));
}

function startedNow(): NonNullable<typeof started> {
  if (started) return started;
  if (!embedded) throw new Error('chatkeep/slim needs "await init()" before any other use');
  const file = new WebAssembly.Module(embedded());
  const engine = new WebAssembly.Module(unpack(packedEngine(file), new WebAssembly.Instance(file)));
  initSync({ module: engine });
  return (started = { file, engine });
}
