// The tab's worker. It is started with the page's compiled engine, and then does the work of its stores.

import instantiate from '#wasm';
import { type Methods, connect } from './threads/remote-calls.js';
import * as sealing from './worker/sealing.js';
import * as search from './worker/search.js';
import { serve } from './worker/server.js';
import * as sync from './worker/sync.js';
import * as transfer from './worker/transfer.js';

const methods: Methods = {
  start: (module: WebAssembly.Module) => instantiate({ module_or_path: module }).then(() => true),
};
const page = connect((envelope) => postMessage(envelope), methods);
Object.assign(methods, serve(page, { sealing, search, sync, transfer }));
addEventListener('message', ({ data }) => page.receive(data));
