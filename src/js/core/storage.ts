import { StorageCore, StoreHandle } from '#wasm';
import { StoreLink } from '../storage/link.js';
import { announce, onAnnounced, subscribe } from './changes.js';
import type {
  ChangeListener,
  Encryption,
  FileMetadata,
  HostStorage,
  StorageBackend,
  StorageOptions,
  StorageUse,
  SubscribeOptions,
  TableRemoval,
} from '../types/storage.js';
import { ensureStarted } from './wasm.js';

/**
 * Undefined for any other store. That includes a `DBOPFS` whose `get` or `set` was overridden, which must
 * not be passed by.
 * @internal
 */
export let coreOf: (storage: object) => StorageCore | undefined;
/** @internal */
export let linkOf: (storage: DBOPFS) => StoreLink;
/** The options with which `DBOPFS.erase` opens a store. */
const erasing = /* @__PURE__ */ new WeakSet<StorageOptions>();
let shared: DBOPFS | undefined;

/** One app's tables of keys and values. Its calls take effect in the order in which they are made. */
export class DBOPFS {
  readonly #core: StorageCore;
  readonly #link: StoreLink;
  readonly #handles = new Map<string, FileSystemDirectoryHandle>();
  #ready = false;

  /** Rejects if the store cannot be used, as every method then does. */
  readonly readyPromise: Promise<this>;

  static {
    linkOf = (storage) => storage.#link;
    coreOf = (storage) => {
      const { get, set } = storage as HostStorage;
      return get === DBOPFS.prototype.get && set === DBOPFS.prototype.set && #core in storage
        ? storage.#core
        : undefined;
    };
  }

  constructor(options?: StorageOptions) {
    this.#link = new StoreLink(options, !!options && erasing.has(options));
    ensureStarted();
    this.#core = new StorageCore(options, this.#link);
    this.readyPromise = this.#core.ready().then(() => {
      this.#ready = true;
      return this;
    });
    // Whoever uses the store hears of the failure, so it is not an unhandled one.
    this.readyPromise.catch(() => undefined);
  }

  /**
   * Deletes all of an app's data, and its key if it is encrypted. It needs no key, so it serves when that is lost. Every
   * object that has the store open, in any tab, fails with `APP_DATA_ERASED` from then on.
   */
  static async erase(options?: Omit<StorageOptions, 'encryption'>): Promise<void> {
    const marked = { ...options };
    erasing.add(marked);
    const first = await new DBOPFS(marked).readyPromise;
    announce(first.#core.scope, 'erased');
    await first.clearAllStorage();
    // A write that was under way in another tab may have ended since.
    await new DBOPFS(marked).clearAllStorage();
  }

  get ready(): boolean {
    return this.#ready;
  }

  /** The one in use. It is `'auto'` only until the store is ready. */
  get backend(): StorageBackend | 'custom' {
    return this.#core.backend as StorageBackend | 'custom';
  }

  get applicationId(): string {
    return this.#core.applicationId;
  }

  /** The app's folder, from the root of OPFS. */
  get storagePath(): string {
    return `apps/${this.applicationId}`;
  }

  /** From then on only this opens the store. No chat is rewritten, and tabs that have it open go on. */
  async changeKey(encryption: Encryption): Promise<void> {
    await this.readyPromise;
    await this.#link.changeKey(encryption);
  }

  /** Resolves text to print, which opens the store as `{ recoveryKey }`. It takes the place of any earlier one. */
  async createRecoveryKey(): Promise<string> {
    await this.readyPromise;
    return this.#link.createRecoveryKey();
  }

  /** Stores a string as it is and anything else as JSON. Resolves what `get` would, or true on append. */
  async set(table: string, key: string, value: unknown, append = false): Promise<unknown> {
    return this.#core.set(table, key, value, append);
  }

  /**
   * Null if missing. A `.json` key is parsed, a `.jsonl` or `.ndjson` key gives an array of rows, and
   * any other gives the text. There is no cache, so `force` changes nothing.
   */
  get(table: string, key: string, force?: boolean): Promise<unknown>;
  async get(table: string, key: string): Promise<unknown> {
    return this.#core.get(table, key);
  }

  async setMany(table: string, values: Record<string, unknown>): Promise<PromiseSettledResult<unknown>[]> {
    return Promise.allSettled(Object.entries(values).map(([key, value]) => this.set(table, key, value)));
  }

  async getMany(table: string, keys: readonly string[]): Promise<PromiseSettledResult<unknown>[]> {
    return Promise.allSettled(keys.map((key) => this.get(table, key)));
  }

  async deleteMany(table: string, keys: readonly string[]): Promise<PromiseSettledResult<true>[]> {
    return Promise.allSettled(keys.map((key) => this.delete(table, key)));
  }

  /** A table's values by key. Without a table, every table's, by table. */
  getAll(table?: string, force?: boolean): Promise<Record<string, unknown>>;
  async getAll(table?: string): Promise<Record<string, unknown>> {
    if (table) return this.filterKeyIncludes(table, '');
    const names = (await this.#tables(true)).map(([name]) => name);
    return mapOf(names, (name) => this.getAll(name));
  }

  async filterKeyIncludes(table: string, part: string): Promise<Record<string, unknown>> {
    const keys = (await this.getAllKeys(table)).filter((key) => key.includes(part));
    return mapOf(keys, (key) => this.get(table, key));
  }

  async getAllKeys(table: string): Promise<string[]> {
    return this.#core.getAllKeys(table);
  }

  async hasKey(table: string, key: string): Promise<boolean> {
    return this.#core.hasKey(table, key);
  }

  async count(table: string): Promise<number> {
    return (await this.getAllKeys(table)).length;
  }

  /** Creates the table. On other back ends than OPFS the handle has only `kind` and `name`. */
  async getTableHandle(table: string): Promise<FileSystemDirectoryHandle> {
    const fresh: FileSystemDirectoryHandle = await this.#core.getTableHandle(table);
    const handle = this.#handles.get(fresh.name) ?? fresh;
    this.#handles.set(handle.name, handle);
    return handle;
  }

  /** The tables that this object has used or, with `discover`, the names of all table folders. */
  async getTableNames(discover = false): Promise<string[]> {
    return (await this.#tables(!!discover)).map(([name, directory]) => (discover ? directory : name));
  }

  /** Deleting a chat deletes its memory note too. */
  async delete(table: string, key: string): Promise<true> {
    return this.#core.delete(table, key);
  }

  async deleteTable(table: string): Promise<true> {
    return this.#core.deleteTable(table);
  }

  async clear(table: string): Promise<void> {
    return this.#core.clear(table);
  }

  /** Deletes every table of this app. */
  async clearAllStorage(): Promise<this> {
    await this.#core.clearAllStorage();
    return this;
  }

  async removeEmptyTable(table: string): Promise<TableRemoval> {
    return this.#core.removeEmptyTable(table);
  }

  /** A copy that later writes do not affect. Rejects with a `NotFoundError` if the key is missing. */
  async readFile(table: string, key: string): Promise<File> {
    return this.#core.readFile(table, key);
  }

  async writeFile(table: string, key: string, data: string | Blob | BufferSource, append = false): Promise<true> {
    return this.#core.writeFile(table, key, data, append);
  }

  /** Rejects with a `NotFoundError` if the key is missing. */
  async getFileMetadata(table: string, key: string): Promise<FileMetadata> {
    return this.#core.getFileMetadata(table, key);
  }

  /**
   * Asks the browser not to evict this origin's data, and resolves whether it agreed. Firefox asks
   * the user first, so do not make anything wait for this.
   */
  async persist(): Promise<boolean> {
    return (await this.#manager()?.persist?.()) ?? false;
  }

  /** For the whole origin. A figure that the browser does not give is null. */
  async estimate(): Promise<StorageUse> {
    const manager = this.#manager();
    const { usage = null, quota = null } = (await manager?.estimate?.()) ?? {};
    return { usage, quota, persisted: (await manager?.persisted?.()) ?? false };
  }

  /** Hears this app's changes, from any tab, until the returned function is called. */
  subscribeChanges(listener: ChangeListener, options: SubscribeOptions = {}): () => void {
    return subscribe(() => this.#core.scope, listener, options);
  }

  #manager(): Partial<StorageManager> | undefined {
    return this.backend === 'memory' ? undefined : globalThis.navigator?.storage;
  }

  #tables(discover: boolean): Promise<[name: string, directory: string][]> {
    return this.#core.tables(discover);
  }
}

async function mapOf(keys: string[], read: (key: string) => Promise<unknown>): Promise<Record<string, unknown>> {
  return Object.fromEntries(await Promise.all(keys.map(async (key) => [key, await read(key)] as const)));
}

/** @internal */
export function chosenStorage(storage?: DBOPFS | HostStorage): DBOPFS | HostStorage {
  return storage ?? (globalThis as { dbopfs?: HostStorage }).dbopfs ?? (shared ??= openShared());
}

/** Chats that are opened after the store has been erased get a new one. */
function openShared(): DBOPFS {
  const storage = new DBOPFS();
  const forget = (): void => (shared = undefined);
  storage.readyPromise.then(
    () => onAnnounced(coreOf(storage)?.scope ?? '', 'erased', forget, { once: true }),
    () => undefined,
  );
  return storage;
}

/** @internal */
export function storeHandle(storage: DBOPFS | HostStorage): StoreHandle {
  return coreOf(storage)?.handle() ?? StoreHandle.ofHost(storage);
}
