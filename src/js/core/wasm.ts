// Starts the engine's wasm, once for both entries.

import instantiate, { initSync } from '#wasm';

let started: WebAssembly.Module | undefined;
let embedded: (() => BufferSource) | undefined;

export function embed(bytes: () => BufferSource): void {
  embedded = bytes;
}

export function isStarted(): boolean {
  return started !== undefined;
}

/** `engine` is chatkeep.wasm. */
export async function start(engine: WebAssembly.Module): Promise<void> {
  await instantiate({ module_or_path: engine }).catch((cause: unknown) => {
    throw new Error('the wasm is not the chatkeep.wasm of this version of chatkeep', { cause });
  });
  started ??= engine;
}

/** Call before any use of the module's exports. */
export function ensureStarted(): WebAssembly.Module {
  if (started) return started;
  if (!embedded)
    throw new Error(
      'the engine has not started. Import "chatkeep" or, with chatkeep/slim, "await init()" before any other use',
    );
  const engine = new WebAssembly.Module(embedded());
  initSync({ module: engine });
  return (started = engine);
}
