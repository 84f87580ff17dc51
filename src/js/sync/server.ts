// Sync's wasm, behind calls that may come from another thread.

import instantiate, { SyncCore } from '#sync-wasm';
import { type Connection, type Envelope, connect } from '../core/remote-calls.js';

export function serve(post: (envelope: Envelope) => void): Connection['receive'] {
  let core: SyncCore | undefined;
  const { call, receive } = connect(post, {
    start: async (module: WebAssembly.Module) => void (await instantiate({ module_or_path: module })),
    open(encryption: unknown) {
      const asking =
        (method: string) =>
        (...args: unknown[]) =>
          call(method, ...args);
      core = new SyncCore(asking('backend'), asking('publish'), asking('remote'), asking('progress'), encryption);
    },
    exchange(changed: (string | null)[], polls: boolean) {
      for (const name of changed) core?.noteChange(name);
      return core?.exchange(polls);
    },
    close: () => core?.free(),
  });
  return receive;
}
