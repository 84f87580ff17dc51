// The page's way to one store, which is in the worker if it can be. It outlasts the worker.

import { publish } from '../core/changes.js';
import type { Call, Methods } from '../threads/remote-calls.js';
import { type AddOn, type Thread, callbacks, loadAddOn, thisThread, workerAt } from '../threads/threads.js';
import type { Backend, Encryption, StorageOptions, Unlocking } from '../types/storage.js';
import type { StorePlan } from '../worker/server.js';

/** An object of an add-on. It ends with the thread that it is in. */
export interface RemoteObject {
  run: Call;
  free(): void;
  readonly isGone: boolean;
}

type Address = Pick<StorePlan, 'applicationId' | 'backend' | 'scope'>;

const MAX_DEATHS = 2;

const SEALING: AddOn = {
  name: 'sealing',
  wasm: () => import('#sealing-wasm-base64'),
  code: () => import('../worker/sealing.js'),
};

/** Each link's number, and the threads that have something of its store. */
const dropped = /* @__PURE__ */ new FinalizationRegistry<[number, Set<Thread>]>(([id, threads]) => {
  for (const thread of threads) thread.call('close', id).catch(() => undefined);
});
let issued = 0;

/** A copy, since the app may change its object, and a worker takes only plain data. */
const copied = (encryption: unknown): unknown =>
  typeof encryption === 'object' && encryption ? { ...encryption } : (encryption ?? undefined);

function loadSealing(thread: Thread): Promise<unknown> {
  if (!globalThis.crypto?.subtle) {
    const message = 'encryption needs WebCrypto, and so a secure origin such as https or localhost';
    throw Object.assign(new Error(message), { code: 'APP_DATA_STORAGE_UNAVAILABLE' });
  }
  return loadAddOn(thread, SEALING);
}

export class StoreLink {
  readonly #id = ++issued;
  readonly #threads = new Set<Thread>();
  readonly #backend: StorageOptions['backend'];
  readonly #workerUrl: string | undefined;
  #encryption: unknown;
  #plan: StorePlan | undefined;
  /** The worker that is starting for the first opening. */
  #early: Promise<Thread> | undefined;
  /** The thread that has the store, and the one for its add-ons if that is not the worker. */
  #home: Promise<Thread> | undefined;
  #helper: Promise<Thread> | undefined;

  readonly publish = publish;

  /** The engine checks the options. With `erases`, an encrypted store is removed unread. */
  constructor(
    options: StorageOptions | undefined,
    private readonly erases: boolean,
  ) {
    this.#backend = options?.backend;
    this.#workerUrl = options?.workerUrl === undefined ? undefined : String(options.workerUrl);
    this.#encryption = copied(options?.encryption);
    this.#early = this.#worker();
    this.#early?.catch(() => undefined);
    dropped.register(this, [this.#id, this.#threads]);
  }

  get isSealed(): boolean {
    return this.#encryption !== undefined;
  }

  /** The engine calls this once it knows the app's id. */
  async open(address: Address): Promise<unknown> {
    const custom =
      address.backend === 'custom' &&
      (await import('./custom.js')).connect(this.#backend as Backend, address.applicationId);
    const opening = this.#open({ ...address, ...(await custom), erases: this.erases, isSuccessor: false });
    const [thread, opened] = await opening;
    this.#home = Promise.resolve(thread);
    this.#plan = { ...address, backend: opened.backend, erases: false, isSuccessor: true };
    return opened;
  }

  /** Takes one call of src/host/channel.rs to the store. */
  readonly serve = (method: number, request: Uint8Array[]): Promise<unknown> =>
    this.#onHome(async (home) => {
      const size = request.reduce((sum, part) => sum + part.length, 0);
      home.bytesUnderWay += size;
      return home.call('serve', this.#id, method, request).finally(() => (home.bytesUnderWay -= size));
    });

  /** Calls a method of the engine's `LibraryCore`. */
  readonly library: Call = (...call) => this.#onHome((home) => home.call('library', this.#id, ...call));

  async changeKey(encryption: Encryption): Promise<void> {
    const secret = copied(encryption);
    await this.#onSeal('changeKey', secret);
    this.#encryption = secret;
  }

  async createRecoveryKey(): Promise<string> {
    const recoveryKey = await this.#onSeal<string>('createRecoveryKey');
    // The one that opened the store would not open it again after its worker has died.
    if ((this.#encryption as Unlocking).recoveryKey) this.#encryption = { recoveryKey };
    return recoveryKey;
  }

  /** Calls a method of the store's `SealCore`. */
  async #onSeal<Result>(method: string, ...args: unknown[]): Promise<Result> {
    if (!this.isSealed) throw new TypeError('the store is not encrypted; open it with the option encryption');
    return (await this.#connected()).call<Result>('seal', this.#id, method, ...args);
  }

  /** Makes an object of an add-on, which may call `methods`. `workerUrl` serves if the store has no worker. */
  async create(
    addOn: AddOn,
    workerUrl: string | URL | undefined,
    methods: Methods,
    ...args: unknown[]
  ): Promise<RemoteObject> {
    let thread = await this.#connected();
    if (thread === thisThread())
      thread = await this.#helperAt(workerUrl === undefined ? this.#workerUrl : String(workerUrl));
    await loadAddOn(thread, addOn);
    return this.#createIn(thread, addOn, methods, args);
  }

  /** Makes an `ArchiveCore`. See src/js/worker/sealing.ts. */
  async createArchive(encryption: unknown, start?: Uint8Array): Promise<RemoteObject> {
    const home = await this.#connected();
    await loadSealing(home);
    return this.#createIn(home, SEALING, {}, [copied(encryption), start]);
  }

  async #createIn(thread: Thread, { name }: AddOn, methods: Methods, args: unknown[]): Promise<RemoteObject> {
    const id = ++issued;
    await thread.call('create', id, name, this.#id, ...args);
    this.#threads.add(thread);
    if (Object.keys(methods).length > 0) callbacks.set(id, methods);
    return {
      run: (...call) => thread.call('run', id, ...call),
      // This refers to the link, so that the store stays open while the object is in use.
      free: () => {
        callbacks.delete(id);
        if (this.#threads.has(thread)) thread.call('free', id).catch(() => undefined);
      },
      get isGone() {
        return thread.isGone;
      },
    };
  }

  /** Undefined if the store belongs in this thread: in memory, on the app's back end, or in the app's own worker. */
  #worker(): Promise<Thread> | undefined {
    const isOfBrowser = ['opfs', 'indexeddb', 'auto'].includes((this.#backend ?? 'opfs') as string);
    return isOfBrowser && !('FileSystemSyncAccessHandle' in globalThis) ? workerAt(this.#workerUrl) : undefined;
  }

  async #open(plan: StorePlan, deaths = 0): Promise<[Thread, Address]> {
    const starting = this.#early ?? this.#worker();
    this.#early = undefined;
    let noWorker: unknown;
    const thread = (await starting?.catch((error: unknown) => void (noWorker = error))) ?? thisThread();
    try {
      if (this.isSealed) await loadSealing(thread);
      const opened = await thread.call<Address>('open', this.#id, { ...plan, encryption: this.#encryption, noWorker });
      this.#threads.add(thread);
      return [thread, opened];
    } catch (error) {
      if (!thread.isGone || deaths >= MAX_DEATHS) throw error;
      return this.#open({ ...plan, isSuccessor: true }, deaths + 1);
    }
  }

  /** Opens the store again if its worker has died. */
  async #connected(): Promise<Thread> {
    const known = this.#home;
    const home = await known?.catch(() => undefined);
    if (home && !home.isGone) return home;
    if (this.#home === known) this.#home = this.#open(this.#plan as StorePlan).then(([thread]) => thread);
    return this.#home as Promise<Thread>;
  }

  /** A worker that died may have done any part of the work. The store finds out which, so it is asked again. */
  async #onHome<Result>(work: (home: Thread) => Promise<Result>): Promise<Result> {
    for (let deaths = 0; ; deaths++) {
      const home = await this.#connected();
      try {
        return await work(home);
      } catch (error) {
        if (!home.isGone || deaths >= MAX_DEATHS) throw error;
      }
    }
  }

  async #helperAt(url: string | undefined): Promise<Thread> {
    const known = await this.#helper?.catch(() => undefined);
    if (known && !known.isGone) return known;
    // Node has no such workers, and a policy may allow none.
    return (this.#helper = url === undefined ? workerAt(url).catch(thisThread) : workerAt(url));
  }
}
