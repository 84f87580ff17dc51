import { attachmentBlob } from './core/attachment.js';
import { subscribe } from './core/changes.js';
import { closeLibrary, connected, openLibrary, tell } from './library/client.js';
import type { Part } from './library/server.js';
import type { Call } from './core/remote-calls.js';
import { type DBOPFS, chosenStorage, coreOf, seals } from './core/storage.js';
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

const dropped = /* @__PURE__ */ new FinalizationRegistry<() => void>((close) => close());
/** Keeps a library from being collected in the middle of a call. */
const working = new Set<{ library: object }>();

function listen(storage: DBOPFS, listener: (change: LibraryChange) => void): () => void {
  const hear: ChangeListener = ({ detail: { tableName, fileName: name, action, remote } }) => {
    const change = ({ write: 'write', append: 'append', delete: 'delete', 'table-delete': 'delete' } as const)[action];
    if (tableName === 'chats') listener({ name, action: change, remote });
  };
  const hearTitle: ChangeListener = ({ detail: { fileName: name, action, remote } }) => {
    if (action === 'write') listener({ name, action: 'title', remote });
  };
  const stops = [
    storage.subscribeChanges(hear),
    subscribe(() => `${coreOf(storage)?.scope}#about`, storage.backend !== 'memory', hearTitle, {}),
  ];
  return () => stops.forEach((stop) => stop());
}

/** Not in the class, where a closure could keep the library alive. */
function track(storage: DBOPFS, id: number): () => void {
  const stop = listen(storage, ({ name }) => tell('run', id, 'noteChange', name));
  return () => {
    stop();
    closeLibrary(id);
  };
}

/** Every chat of an app, sessions and services alike. Its wasm is loaded on first use, and runs in a worker. */
export class ChatLibrary<Metadata extends object = Record<string, unknown>> {
  readonly #storage: DBOPFS;
  readonly #id: number;
  readonly #workerUrl: string | URL | undefined;

  /** `workerUrl` is where the app serves `chatkeep/library-worker.js`, if the worker cannot start by itself. */
  constructor(storage?: DBOPFS, options: { workerUrl?: string | URL } = {}) {
    this.#storage = chosenStorage(storage) as DBOPFS;
    if (!coreOf(this.#storage)) throw new TypeError('a ChatLibrary needs a DBOPFS whose get and set are its own');
    this.#workerUrl = options.workerUrl;
    this.#id = openLibrary(this.#storage);
    dropped.register(this, track(this.#storage, this.#id));
  }

  /** Newest first. */
  list(): Promise<ListedChat<Metadata>[]> {
    return this.#run('list');
  }

  /** One page of the active branch, oldest first: the `last` messages, by default 50, that come `before`. */
  async read(name: string, options?: { last?: number; before?: string | null }): Promise<ChatPage> {
    const page = await this.#run<ChatPage>('read', name, options);
    for (const message of page.messages) if ('createdAt' in message) message.createdAt = new Date(message.createdAt);
    return page;
  }

  /** The messages that have every word, best first. The last word may be unfinished. */
  search(query: string, options?: SearchOptions): Promise<SearchHit[]> {
    return this.#with('library', (call) => call('run', this.#id, 'search', query, options));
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
    return this.#with('library', (call) => call('run', this.#id, 'fork', name, options));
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
    return this.#with('library', (call) => exportChats(call, this.#id, options, seals.get(this.#storage)));
  }

  /** Takes a backup, another app's export, or a list of messages. It never overwrites a chat. */
  async import(blob: Blob, options: ImportOptions = {}): Promise<ImportResult> {
    if (!(blob instanceof Blob)) throw new TypeError('import takes a Blob or a File');
    const { importFile } = await import('./library/import-file.js');
    return this.#with('library', (call) => importFile(blob, call, this.#id, options, seals.get(this.#storage)));
  }

  /** Hears changes to chats and titles from any tab, until the returned function is called. */
  subscribe(listener: (change: LibraryChange) => void): () => void {
    if (typeof listener !== 'function') throw new TypeError('the listener must be a function');
    return listen(this.#storage, listener);
  }

  #run<Result>(method: string, ...args: unknown[]): Promise<Result> {
    return this.#with('catalogue', (call) => call('run', this.#id, method, ...args));
  }

  async #with<Result>(part: Part, work: (call: Call) => Promise<Result>): Promise<Result> {
    const job = { library: this };
    working.add(job);
    try {
      const [call] = await Promise.all([connected(this.#workerUrl, part), this.#storage.readyPromise]);
      return await work(call);
    } finally {
      working.delete(job);
    }
  }
}
