import { SessionCore, SessionOptions as CheckedOptions } from '#wasm';
import { ChatEntity, entityCore, storageOf } from './entity.js';
import { followChats } from './following.js';
import type { DBOPFS } from './storage.js';
import { Subscribers } from './subscribers.js';
import { ownTransport } from '../providers/transport.js';
import type { ModelMessage, TranscriptRow } from '../types/messages.js';
import type { AI, CompletionsClient, StreamHandlers } from '../types/provider.js';
import type {
  Damage,
  OpenInput,
  OpenResult,
  SendInput,
  SessionSettings,
  SessionSnapshot,
  TurnResult,
} from '../types/session.js';
import type { HostStorage } from '../types/storage.js';
import { ensureStarted } from './wasm.js';

export interface SessionOptions extends SessionSettings {
  /** Its messages seed the history. */
  chatEntity?: ChatEntity;
  /** By default the entity's, else `globalThis.dbopfs`, else one shared `DBOPFS`. */
  storage?: DBOPFS | HostStorage;
}

interface Held extends Pick<SessionOptions, 'chatEntity' | 'storage' | 'systemPrompt'> {
  ai: AI | CompletionsClient | null;
}

/** A stored conversation with a model. The app runs the tools, from each turn's result. */
export class PersistentAIChatSession {
  readonly #core: SessionCore;
  readonly #entity: ChatEntity;
  // Kept here and lent to each call: the garbage collector cannot see what wasm holds.
  readonly #held: Held;
  readonly #subscribers = new Subscribers();

  /** The listener is called after each change to the snapshot. This and `getSnapshot` are bound. */
  readonly subscribe: (listener: () => void) => () => void = this.#subscribers.subscribe;

  /** The same object until something changes. */
  readonly getSnapshot = (): SessionSnapshot => this.#subscribers.withError(this.#core.snapshot() as SessionSnapshot);

  /** Resolves once the chat is loaded. */
  static async create<Session extends PersistentAIChatSession>(
    this: new (options?: SessionOptions) => Session,
    options?: SessionOptions,
  ): Promise<Session> {
    return new this(options).ready();
  }

  constructor(options?: SessionOptions) {
    ensureStarted();
    const checked = new CheckedOptions(options);
    try {
      const held = (this.#held = checked.held() as Held);
      this.#entity = held.chatEntity ?? new ChatEntity(held.systemPrompt);
      const entity = entityCore(this.#entity);
      const storage = storageOf(this.#entity, held.storage);
      this.#core = new SessionCore(checked, entity, held, Subscribers.notifier(new WeakRef(this.#subscribers)));
      followChats(storage, this.#core);
    } finally {
      checked.free();
    }
  }

  get ai(): AI | CompletionsClient | null {
    return this.#held.ai;
  }

  get chatEntity(): ChatEntity {
    return this.#entity;
  }

  get fileName(): string {
    return this.#entity.fileName;
  }

  /** The name stored on new assistant rows. The model never sees it. */
  get aiName(): string {
    return this.#entity.aiName;
  }

  set aiName(name: string) {
    this.#entity.aiName = name;
  }

  async ready(): Promise<this> {
    await this.#core.ready();
    return this;
  }

  /** One turn. When it resolves with `retained: true`, it is on disk; when it rejects, nothing changed. */
  async send(input: SendInput): Promise<TurnResult> {
    return this.#core.send(this.#lent(), input);
  }

  async stream(input: SendInput, handlers?: StreamHandlers): Promise<TurnResult> {
    return this.#core.stream(this.#lent(), input, handlers);
  }

  /** Has the model speak first in an empty chat. Only its reply is kept. */
  async open(input: OpenInput): Promise<OpenResult> {
    return this.#core.open(this.#lent(), input);
  }

  /** A copy of what the model gets as context. */
  history(): Promise<ModelMessage[]> {
    return this.#core.history();
  }

  /** A copy of what people read. */
  transcript(): Promise<TranscriptRow[]> {
    return this.#core.transcript();
  }

  /** The lines of the file that could not be used. They stay on disk. */
  damage(): Promise<Damage[]> {
    return this.#core.damage();
  }

  /** The stored note about the user. Only a `contextBuilder` puts it into a request. */
  memory(): Promise<string | null> {
    return this.#core.memory();
  }

  /** Waits for the memory jobs. Resolves the last one's `set` result or false, or rejects with its error. */
  settleMemory(): Promise<unknown> {
    return this.#core.settleMemory();
  }

  #lent(): object {
    return { ...this.#held, transport: ownTransport(this.#held.ai) };
  }
}

export function createPersistentAIChatSession(options?: SessionOptions): Promise<PersistentAIChatSession> {
  return PersistentAIChatSession.create(options);
}
