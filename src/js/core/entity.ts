import { EntityCore, type StoreHandle } from '#wasm';
import { type DBOPFS, chosenStorage, storeHandle } from './storage.js';
import type { AIMessageOptions, EntityTurn, MemoryRequest, ToolExchange, UserMessageOptions } from '../types/entity.js';
import type { ModelMessage, TranscriptRow } from '../types/messages.js';
import type { HostStorage } from '../types/storage.js';
import { ensureStarted } from './wasm.js';

/** @internal */
export let entityCore: (entity: unknown) => EntityCore;

/** @internal */
export let storageOf: (entity: ChatEntity, storage?: DBOPFS | HostStorage) => DBOPFS | HostStorage;

// Not a closure over the entity, which wasm would then keep alive.
const defaultStore = (): StoreHandle => storeHandle(chosenStorage());

/**
 * A chat's rows and its file, without a model.
 *
 * The four adders throw at once on bad input or pending calls. They resolve true when written and
 * false when not retained, and take their rows back if the write fails.
 */
export class ChatEntity {
  readonly #core: EntityCore;
  #storage: DBOPFS | HostStorage | undefined;

  static {
    entityCore = (entity) => {
      if (typeof entity === 'object' && entity && #core in entity) return entity.#core;
      throw new TypeError('options.chatEntity must be a ChatEntity');
    };
    storageOf = (entity, given) => {
      const storage = chosenStorage(given ?? entity.#storage);
      entity.#core.useStore(storeHandle(storage));
      return (entity.#storage = storage);
    };
  }

  constructor(systemPrompt = '', options: { storage?: DBOPFS | HostStorage } = {}) {
    ensureStarted();
    this.#core = new EntityCore(systemPrompt, defaultStore);
    if (options.storage !== undefined) storageOf(this, options.storage);
  }

  /** After a change, the next write saves all the rows to the new file. If that holds a chat, the entity goes on with that one. */
  get fileName(): string {
    return this.#core.fileName() as string;
  }

  set fileName(name: string) {
    this.#core.setFileName(name);
  }

  /** While this is off, nothing is retained. */
  get persist(): boolean {
    return this.#core.persist() as boolean;
  }

  set persist(persist: boolean) {
    this.#core.setPersist(persist);
  }

  get aiName(): string {
    return this.#core.aiName() as string;
  }

  set aiName(name: string) {
    this.#core.setAiName(name);
  }

  /** Whether every row is in the file. */
  get saved(): boolean {
    return this.#core.saved();
  }

  set saved(saved: boolean) {
    this.#core.setSaved(saved);
  }

  /** A copy of the model's context. Assigning replaces the rows in memory, never those in the file. */
  get messages(): ModelMessage[] {
    return this.#core.messages() as ModelMessage[];
  }

  set messages(messages: readonly ModelMessage[]) {
    this.#core.setMessages(messages);
  }

  get transcript(): TranscriptRow[] {
    return this.#core.transcript() as TranscriptRow[];
  }

  addUserMessage(text: string, options?: UserMessageOptions): Promise<boolean> {
    return this.#core.addUserMessage(text, options);
  }

  addAIMessage(text: string | number, options?: AIMessageOptions): Promise<boolean> {
    return this.#core.addAIMessage(text, options);
  }

  addToolExchange(exchange: ToolExchange): Promise<boolean> {
    return this.#core.addToolExchange(exchange);
  }

  addTurn(turn: EntityTurn): Promise<boolean> {
    return this.#core.addTurn(turn);
  }

  /** Replaces the rows with those of the file. */
  load(): Promise<TranscriptRow[]> {
    return this.#core.load();
  }

  /** Appends the rows that are not in the file yet. False if there is nothing worth saving. */
  save(): Promise<boolean> {
    return this.#core.save();
  }

  /** Updates the memory note now. Resolves as `settleMemory` does. */
  async getMemoriesAboutUser(options?: { request?: MemoryRequest }): Promise<unknown> {
    return this.#core.getMemoriesAboutUser(options);
  }

  /** Waits for the memory jobs. Resolves the last one's `set` result or false, or rejects with its error. */
  settleMemory(): Promise<unknown> {
    return this.#core.settleMemory();
  }
}
