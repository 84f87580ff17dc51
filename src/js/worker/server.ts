// What runs in the worker, or in the page where there is none: stores, and the add-ons that work on them.

import { type LibraryCore, type LocksHandle, OpenStore } from '#wasm';
import type { SealCore } from '#sealing-wasm';
import { onAnnounced } from '../core/changes.js';
import { unpack } from '../core/packed.js';
import { type Lent, lend } from '../storage/lent.js';
import type { Connection, Methods } from '../threads/remote-calls.js';
import type { StorageBackend } from '../types/storage.js';

/** How to open a store. src/host/open_store.rs reads it. */
export interface StorePlan {
  applicationId: string;
  backend: StorageBackend | 'custom';
  /** Names the files of a back end that is not the browser's. */
  scope: string;
  /** The app's own back end. */
  lender?: Lent | undefined;
  encryption?: unknown;
  /** An encrypted store is removed unread. */
  erases: boolean;
  /** Whether this store takes the place of one whose worker has died. */
  isSuccessor: boolean;
  /** Why it is not opened in a worker. */
  noWorker?: unknown;
}

/** A store as an add-on gets it. */
export interface LentStore {
  call(method: number, request: Uint8Array[]): Promise<unknown>;
  locks: Lent;
  seal?: SealCore | undefined;
}

export interface AddOnCode {
  instantiate(source: { module_or_path: BufferSource }): Promise<unknown>;
  /** Makes one of its objects, which may ask things of the page through `page`. */
  create(store: LentStore, page: Lent, ...args: never[]): WasmObject | Promise<WasmObject>;
  openSeal?(backend: Lent, locks: Lent, encryption: unknown): Promise<SealCore>;
}

interface WasmObject {
  free(): void;
}

interface Served {
  store: OpenStore;
  seal: SealCore | undefined;
  stopListening: (() => void) | undefined;
  library?: LibraryCore;
  /** The locks that this thread's add-ons hold, and those that the worker's hold. */
  locks?: LocksHandle;
  lentLocks?: LocksHandle | undefined;
}

export function serve(page: Pick<Connection, 'call' | 'tell'>, builtIn: Record<string, AddOnCode> = {}): Methods {
  const addOns = new Map<string, AddOnCode>();
  const stores = new Map<number, Served>();
  const objects = new Map<number, { object: WasmObject; storeId: number }>();

  function found<Key, Item>(items: Map<Key, Item>, key: Key): Item {
    const item = items.get(key);
    if (!item) throw new Error('the store or its work has been closed');
    return item;
  }

  function lentStore(id: number): LentStore {
    const served = stores.get(id);
    if (!served) {
      return {
        call: (...args) => page.call('lent', 'serve', id, ...args),
        locks: (method, ...args) => {
          // Nobody waits for a release, so it must not fail.
          const asked = page.call<never>('lent', 'locks', id, method, ...args);
          return method === 'release' ? asked.catch(() => undefined as never) : asked;
        },
      };
    }
    return {
      call: (...args) => served.store.serve(...args),
      locks: lend((served.locks ??= served.store.locks())),
      seal: served.seal,
    };
  }

  function free(id: number): void {
    objects.get(id)?.object.free();
    objects.delete(id);
  }

  return {
    async load(name: string, packed: string, unpacker: string, code = builtIn[name] as AddOnCode) {
      await code.instantiate({ module_or_path: unpack(packed, unpacker) });
      addOns.set(name, code);
    },

    async open(id: number, plan: StorePlan) {
      let seal: SealCore | undefined;
      async function addSeal(backend: object, locks: object): Promise<Lent | undefined> {
        if (plan.encryption === undefined) return undefined;
        seal = await found(addOns, 'sealing').openSeal?.(lend(backend), lend(locks), plan.encryption);
        return seal && lend(seal.lendBackend());
      }
      const publish = (...notice: unknown[]): void => page.tell('publish', ...notice);
      const store: OpenStore = await OpenStore.open({ ...plan, publish }, addSeal);
      // The word comes straight to the store's thread, so a page that is busy or stopped cannot delay it.
      const stopListening = plan.erases ? undefined : onAnnounced(store.scope, 'erased', () => store.shutOut());
      stores.set(id, { store, seal, stopListening });
      // These two are always in the page, which can then call them directly.
      const isLocal = plan.backend === 'memory' || plan.backend === 'custom';
      return { backend: store.backend, scope: store.scope, local: isLocal ? store.share() : undefined };
    },

    close(id: number) {
      for (const [number, { storeId }] of objects) if (storeId === id) free(number);
      // Work that is under way may still use the locks and the seal, so those are left to the collector.
      stores.get(id)?.stopListening?.();
      stores.get(id)?.library?.free();
      stores.get(id)?.store.free();
      stores.delete(id);
    },

    serve: (id: number, method: number, request: Uint8Array[]) => found(stores, id).store.serve(method, request),

    library(id: number, method: string, ...args: unknown[]) {
      const served = found(stores, id);
      return lend((served.library ??= served.store.library()))(method, ...args);
    },

    seal: (id: number, method: string, ...args: unknown[]) => lend(found(stores, id).seal ?? {})(method, ...args),

    locks(id: number, method: string, ...args: unknown[]) {
      const served = found(stores, id);
      return lend((served.lentLocks ??= served.store.locks()))(method, ...args);
    },

    takeBackLocks() {
      for (const served of stores.values()) {
        served.lentLocks?.free();
        served.lentLocks = undefined;
      }
    },

    async create(id: number, addOn: string, storeId: number, ...args: never[]) {
      const callback: Lent = (...message) => page.call('callback', id, ...message);
      objects.set(id, { object: await found(addOns, addOn).create(lentStore(storeId), callback, ...args), storeId });
    },

    run: (id: number, method: string, ...args: unknown[]) => lend(found(objects, id).object)(method, ...args),
    free,
  };
}
