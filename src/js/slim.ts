import { nodeFileSystem } from './core/node.js';
import { isStarted, start } from './core/wasm.js';

export * from './api.js';
export { PersistentAIChatSession as default } from './core/session.js';

/** The wasm file: where to fetch it, or its response, bytes or compiled module. */
export type WasmSource = string | URL | Request | Response | BufferSource | WebAssembly.Module;

let starting: Promise<void> | undefined;

/**
 * Loads the wasm, by default from `chatkeep.wasm` beside this file. Later calls do nothing, unless
 * the first one failed.
 */
export function init(source?: WasmSource | PromiseLike<WasmSource>): Promise<void> {
  starting ??= load(source).catch((error: unknown) => {
    starting = undefined;
    throw error;
  });
  return starting;
}

async function load(source?: WasmSource | PromiseLike<WasmSource>): Promise<void> {
  if (isStarted()) return;
  await start(await compile((await source) ?? new URL('./chatkeep.wasm', import.meta.url)));
}

async function compile(source: WasmSource): Promise<WebAssembly.Module> {
  const fs = nodeFileSystem();
  // Node's fetch does not read files.
  if (fs && source instanceof URL && source.protocol === 'file:') return compile(fs.readFileSync(source));
  if (typeof source === 'string' || source instanceof URL || source instanceof Request) {
    return compile(await fetch(source));
  }
  if (source instanceof Response) {
    if (!source.ok) throw new Error(`the wasm at ${source.url} gave status ${source.status}`);
    // Streaming insists on this type, which WebView hosts often leave out.
    const canStream = source.headers.get('content-type') === 'application/wasm';
    return canStream ? WebAssembly.compileStreaming(source) : compile(await source.arrayBuffer());
  }
  return source instanceof WebAssembly.Module ? source : WebAssembly.compile(source);
}
