/** Runs in a page or a worker, before the package. Wasm memory never shrinks, so `wasmBytes()` is also its peak. */
export function watchMemories() {
  const { instantiate, Instance } = WebAssembly;
  const memories = [];
  const note = (made) => (memories.push((made.instance ?? made).exports.memory), made);
  WebAssembly.instantiate = (...args) => instantiate(...args).then(note);
  WebAssembly.Instance = new Proxy(Instance, { construct: (_, args) => note(new Instance(...args)) });
  globalThis.wasmBytes = () => memories.reduce((sum, memory) => sum + memory.buffer.byteLength, 0);
}
