// The storage worker. It is started with the page's compiled module, and then does the writes.

import instantiate, { writeDurably } from '#wasm';
import { connect } from './core/remote-calls.js';

const { receive } = connect((envelope) => postMessage(envelope), {
  start: async (module: WebAssembly.Module) => void (await instantiate({ module_or_path: module })),
  write: writeDurably,
});
addEventListener('message', ({ data }) => receive(data));
