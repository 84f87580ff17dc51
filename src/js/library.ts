import { attachmentBlob } from './core/attachment.js';
import { subscribe } from './core/changes.js';
import { type DBOPFS, chosenStorage, coreOf, linkOf } from './core/storage.js';
import type { RemoteObject, StoreLink } from './storage/link.js';
import type { Methods } from './threads/remote-calls.js';
import type { AddOn } from './threads/threads.js';
import type {
  ChatPage,
  ExportOptions,
  ImportOptions,
  ImportResult,
  LibraryChange,
  SearchHit,
  SearchOptions,
} from './types/library.js';
import type { ChatChanges, ListedChat } from './types/listing.js';
import type { ChangeListener } from './types/storage.js';

export type * from './types/library.js';
export type * from './types/listing.js';

const SEARCH: AddOn = {
  name: 'search',
  wasm: () => import('#search-wasm-base64'),
  code: () => import('./worker/search.js'),
};
const TRANSFER: AddOn = {
  name: 'transfer',
  wasm: () => import('#transfer-wasm-base64'),
  code: () => import('./worker/transfer.js'),
};

/** All libraries on one store share its index. */
const searches = /* @__PURE__ */ new WeakMap<StoreLink, Promise<RemoteObject>>();

function listen(storage: DBOPFS, listener: (change: LibraryChange) => void): () => void {
  const hear: ChangeListener = ({ detail: { tableName, fileName: name, action, remote } }) => {
    const change = ({ write: 'write', append: 'append', delete: 'delete', 'table-delete': 'delete' } as const)[action];
    if (tableName === 'chats') listener({ name, action: change, remote });
  };
  const hearTitle: ChangeListener = ({ detail: { fileName: name, action, remote } }) => {
    if (action === 'write') listener({ name, action: 'title', remote });
  };
  const stops = [storage.subscribeChanges(hear), subscribe(() => `${coreOf(storage)?.scope}#about`, hearTitle, {})];
  return () => stops.forEach((stop) => stop());
}

/** Every chat of an app, sessions and services alike. It works in the store's worker. */
export class ChatLibrary<Metadata extends object = Record<string, unknown>> {
  readonly #storage: DBOPFS;
  readonly #workerUrl: string | URL | undefined;

  /** `workerUrl` is as for `DBOPFS`. It serves for search and import if the store itself needs no worker. */
  constructor(storage?: DBOPFS, options: { workerUrl?: string | URL } = {}) {
    this.#storage = chosenStorage(storage) as DBOPFS;
    if (!coreOf(this.#storage)) throw new TypeError('a ChatLibrary needs a DBOPFS whose get and set are its own');
    this.#workerUrl = options.workerUrl;
  }

  /** Newest first. */
  async list(): Promise<ListedChat<Metadata>[]> {
    return JSON.parse(await this.#run('list'));
  }

  /** One page of the active branch, oldest first: the `last` messages, by default 50, that come `before`. */
  async read(name: string, options?: { last?: number; before?: string | null }): Promise<ChatPage> {
    const page = await this.#run<ChatPage>('read', name, options);
    for (const message of page.messages) if ('createdAt' in message) message.createdAt = new Date(message.createdAt);
    return page;
  }

  /** The messages that have every word, best first. The last word may be unfinished. */
  async search(query: string, options?: SearchOptions): Promise<SearchHit[]> {
    const link = await this.#link();
    const known = searches.get(link);
    const search = await known?.catch(() => undefined);
    if ((!search || search.isGone) && searches.get(link) === known)
      searches.set(link, link.create(SEARCH, this.#workerUrl, {}));
    return (await (searches.get(link) as Promise<RemoteObject>)).run('search', query, options);
  }

  /** A blank title goes back to the default, which is the first question. */
  setTitle(name: string, title: string): Promise<void> {
    return this.#run('setTitle', name, title);
  }

  /** Merges into the chat's metadata. A chat that has no message yet is made. */
  async update(name: string, changes: ChatChanges<Metadata>): Promise<void> {
    // As JSON here, since the way to the worker would lose each `toJSON`.
    return this.#run('update', name, JSON.parse(JSON.stringify(changes) ?? 'null'));
  }

  /** Copies the branch that ends at the message `upTo`, by default the active one. Resolves the new name. */
  fork(name: string, options?: { upTo?: string }): Promise<string> {
    return this.#transfer({}, (job) => job.run('fork', name, options));
  }

  /** With its title, its memory note, its index, and the attachments that no other chat has. */
  delete(name: string): Promise<void> {
    return this.#run('delete', name);
  }

  /** Null if it is not there. */
  async attachment(id: string): Promise<Blob | null> {
    return attachmentBlob(await this.#run('attachment', id));
  }

  /** A chat that is deleted meanwhile is left out. An encrypted store's backup is encrypted too. */
  async export(options: ExportOptions = {}): Promise<Blob> {
    const { exportChats } = await import('./library/exporting.js');
    return this.#transfer({}, (job, link) => exportChats(job, link, options));
  }

  /** Takes a backup, another app's export, or a list of messages. It never overwrites a chat. */
  async import(blob: Blob, options: ImportOptions = {}): Promise<ImportResult> {
    if (!(blob instanceof Blob)) throw new TypeError('import takes a Blob or a File');
    const { Importing, importFile } = await import('./library/import-file.js');
    const importing = new Importing(options);
    return this.#transfer({ file: (name: string) => importing.readFile?.(name) }, (job, link) =>
      importFile(blob, importing, job, link),
    );
  }

  /** Hears changes to chats and titles from any tab, until the returned function is called. */
  subscribe(listener: (change: LibraryChange) => void): () => void {
    if (typeof listener !== 'function') throw new TypeError('the listener must be a function');
    return listen(this.#storage, listener);
  }

  async #link(): Promise<StoreLink> {
    return linkOf(await this.#storage.readyPromise);
  }

  async #run<Result>(method: string, ...args: unknown[]): Promise<Result> {
    return (await this.#link()).library(method, ...args);
  }

  /** Does one fork, export or import, with a `TransferCore` of its own. */
  async #transfer<Result>(
    methods: Methods,
    work: (job: RemoteObject, link: StoreLink) => Promise<Result>,
  ): Promise<Result> {
    const link = await this.#link();
    const job = await link.create(TRANSFER, this.#workerUrl, methods);
    return work(job, link).finally(job.free);
  }
}
