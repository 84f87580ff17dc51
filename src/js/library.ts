import { attachmentBlob } from './core/attachment.js';
import type { Tool } from './core/service/tool.js';
import { type DBOPFS, chosenStorage, coreOf, linkOf } from './core/storage.js';
import { listen, turnWatcher } from './library/changes.js';
import { withPlainWhere } from './library/options.js';
import { newRecallTool } from './library/recall.js';
import { indexOf, indexes } from './library/searching.js';
import type { RemoteObject, StoreLink } from './storage/link.js';
import type { Call, Methods } from './threads/remote-calls.js';
import type { AddOn } from './threads/threads.js';
import type { AnyMetadata } from './types/chat.js';
import type {
  ChatPage,
  ExportOptions,
  ImportOptions,
  ImportResult,
  LibraryChange,
  ReadOptions,
  RecallOptions,
  SearchHit,
  SearchOptions,
} from './types/library.js';
import type { ChatChanges, ListOptions, ListedChat } from './types/listing.js';

export type * from './types/library.js';
export type * from './types/listing.js';

const TRANSFER: AddOn = {
  name: 'transfer',
  wasm: () => import('#transfer-wasm-base64'),
  code: () => import('./worker/transfer.js'),
};

/**
 * Every chat of an app, sessions and services alike. It works in the store's worker. `Metadata` is the type of a chat's
 * metadata, and `MessageMetadata` that of a service's messages.
 */
export class ChatLibrary<Metadata extends object = AnyMetadata, MessageMetadata extends object = AnyMetadata> {
  readonly #storage: DBOPFS;
  readonly #workerUrl: string | URL | undefined;

  /** `workerUrl` is as for `DBOPFS`. It serves for search and import if the store itself needs no worker. */
  constructor(storage?: DBOPFS, options: { workerUrl?: string | URL } = {}) {
    this.#storage = chosenStorage(storage) as DBOPFS;
    if (!coreOf(this.#storage)) throw new TypeError('a ChatLibrary needs a DBOPFS whose get and set are its own');
    this.#workerUrl = options.workerUrl;
    indexes.set(this, this.#search);
  }

  /** The chats, newest first. */
  async list(options?: ListOptions<Metadata>): Promise<ListedChat<Metadata>[]> {
    const watch = turnWatcher(this.#storage, (name) => this.#run('turnEnded', name));
    const chats: ListedChat<Metadata>[] = JSON.parse(await this.#run('list', withPlainWhere(options)));
    for (const { name, status } of chats) if (status === 'answering') watch(name);
    return chats;
  }

  /** One page of a branch, oldest first. By default it is the end of the active branch. */
  async read<Own extends object = MessageMetadata>(name: string, options?: ReadOptions): Promise<ChatPage<Own>> {
    const page = await this.#run<ChatPage<Own>>('read', name, options);
    if (page.kind === 'service') for (const message of page.messages) message.createdAt = new Date(message.createdAt);
    return page;
  }

  /** The messages and titles that have the query's words in any of their forms, best first. Quotes make a phrase. */
  async search(query: string, options?: SearchOptions<Metadata>): Promise<SearchHit[]> {
    return this.#search('search', query, withPlainWhere(options));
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

  /** Hears changes to chats, their titles and their status from any tab, until the returned function is called. */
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

  readonly #search: Call = async (...call) => (await indexOf(await this.#link(), this.#workerUrl)).run(...call);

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

/**
 * A tool named `recall`, with which a `ChatService` searches the user's other chats. The passages that it finds go to
 * the current chat's model, in that turn only. The chat stores only references to them, as the result's `data`.
 */
export function recallTool<Metadata extends object>(
  library: ChatLibrary<Metadata, object>,
  options?: RecallOptions<Metadata>,
): Tool {
  return newRecallTool(library, options);
}
