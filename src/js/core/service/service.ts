import { ServiceCore, checkProviderOptions } from '#wasm';
import { attachmentBlob } from '../attachment.js';
import { followChats } from '../following.js';
import { chosenStorage, storeHandle } from '../storage.js';
import { Subscribers } from '../subscribers.js';
import { openAICompatible, ownTransport } from '../../providers/openai-compatible.js';
import type { HookMessageWriter, ServiceSnapshot } from '../../types/chat.js';
import type { StreamEvent } from '../../types/chunks.js';
import type { AI, ChatFunction, RequestOptions } from '../../types/provider.js';
import type { Damage } from '../../types/session.js';
import type { PendingApproval } from '../../types/snapshot.js';
import { ensureStarted } from '../wasm.js';
import type { App, Provider } from './app.js';
import { Callbacks } from './callbacks.js';
import { Chat, Writer } from './chat.js';
import { ChunkStream } from '../../compat/chunk-stream.js';
import { ChatServiceConfiguration, isPromptDirChosen } from '../../compat/configuration.js';
import { FilePrompts } from '../../compat/file-prompts.js';
import { filesOf } from '../../compat/files.js';
import { ServiceHookBuilder } from './hook.js';
import type { ChatInterface, ChunkStreamInterface, ToolSuiteInterface } from './interfaces.js';
import { pulledEvents } from '../../compat/pulled-events.js';
import type { Tool, ToolPackage } from './tool.js';
import { ToolSuite } from './tool-suite.js';
import { WriteOrder } from './write-order.js';

export interface ServiceOptions extends Partial<ChatServiceConfiguration> {
  /** A transport that may stream. Give this or `chat`. */
  ai?: AI;
  chat?: ChatFunction;
  /** Passed on to the provider. The service fills in `tools`. */
  request?: RequestOptions;
  tools?: readonly (Tool | ToolPackage)[];
}

/** @internal */
export let useProvider: (service: ChatService, provider: () => Provider) => void;

/** A conversation that runs the model's tools itself. Make one with `create`, or subclass it with a `createStream`. */
export class ChatService {
  readonly #core: ServiceCore;
  readonly #subscribers = new Subscribers();
  readonly #callbacks: Callbacks;
  readonly #order = new WriteOrder();
  readonly #queue: Writer;
  readonly #stream: ChunkStream;
  readonly #fileName: string | undefined;
  // Lent to each call: the garbage collector cannot see what wasm holds.
  readonly #app: App;
  #provider = (): Provider => ({});

  config: ChatServiceConfiguration;
  protected readonly chatImpl: ChatInterface;
  protected readonly _tools: ToolSuiteInterface;

  /** The listener is called after each change to the snapshot. This and `getSnapshot` are bound. */
  readonly subscribe: (listener: () => void) => () => void = this.#subscribers.subscribe;

  /** The same object until something changes. */
  readonly getSnapshot = (): ServiceSnapshot => this.#subscribers.withError(this.#core.snapshot() as ServiceSnapshot);

  static {
    useProvider = (service, provider) => (service.#provider = provider);
  }

  /** Resolves once the chat and the prompt and hook files are loaded. */
  static async create({ ai, chat, request, tools = [], ...settings }: ServiceOptions): Promise<ChatService> {
    const config = new ChatServiceConfiguration();
    checkProviderOptions({ ai, chat, request, contextWindow: settings.contextWindow });
    if (!ai && !chat) throw new TypeError('ChatService.create needs the option ai or chat');
    for (const [key, value] of Object.entries(settings)) {
      if (!(key in config) || key in Object.prototype) throw new TypeError(`options has no field "${key}"`);
      if (value !== undefined) Object.assign(config, { [key]: value });
    }
    const service = new ChatService(config);
    const options = { ...request };
    service.#provider = () => ({ ...ownTransport(ai), ai, chat, request: options });
    for (const tool of tools) service.tools().add(tool);
    await service.ready();
    await service.init();
    return service;
  }

  constructor(config = new ChatServiceConfiguration()) {
    ensureStarted();
    this.config = config;
    this.#fileName = config.chatFileName;
    const storage = this.#fileName === undefined ? undefined : chosenStorage(config.storage);
    const notify = Subscribers.notifier(new WeakRef(this.#subscribers));
    const core = (this.#core = new ServiceCore(notify, storage && storeHandle(storage), this.#fileName));
    if (storage) followChats(storage, core);

    const callbacks = (this.#callbacks = new Callbacks(core));
    const filePrompts = new FilePrompts();
    this.#app = {
      callHook: (number, args) => callbacks.call(number, args),
      config: () => this.config,
      systemText: () => this.chatImpl.getSystem()?.content,
      init: () => this.init(),
      loadPromptFiles: () => this.loadPromptFiles(),
      loadJsonHooks: () => this.loadJsonHooks(),
      files: () => filesOf(this.config),
      promptDirIsChosen: () => isPromptDirChosen(this.config),
      setFilePrompts: (files) => filePrompts.replace(this.chatImpl.system(), files),
      tool: (name) => tools.get(name),
      toolNames: () => tools.names(),
      toolDefinitions: () => tools.getTools(),
      needsApproval: (tool, args) => (typeof tool.needsApproval === 'function' ? tool.needsApproval(args) : tool.needsApproval),
      ownStream: (signal, options) =>
        this.createStream === ChatService.prototype.createStream ? undefined : { events: this.createStream(signal, options) },
      provider: () => this.#provider(),
      readerOf(response, { baseURL = 'client', apiKey }) {
        const key = typeof apiKey === 'string' ? apiKey : undefined;
        return ownTransport(openAICompatible({ baseURL, apiKey: key, fetch: async () => response, maxRetries: 0 }));
      },
    };
    this.chatImpl = new Chat(core, callbacks, this.#app, this.#order);
    const tools = (this._tools = new ToolSuite(this.chatImpl.system(), callbacks));
    this.#queue = new Writer(this.#order, (message) => core.enqueue(message));
    this.#stream = new ChunkStream(core, callbacks);
  }

  /**
   * One reply, as events. With `toolChoice: 'none'`, the round limit has been reached. The built-in one
   * asks the provider, and can be called through `super`.
   */
  protected createStream(signal?: AbortSignal, options?: { toolChoice?: 'none' }): AsyncIterable<StreamEvent>;
  protected createStream(signal?: AbortSignal): AsyncIterable<StreamEvent> {
    return pulledEvents((linked, emit) => this.#core.streamEvents(this.#app, linked, emit), signal);
  }

  /** Resolves once a durable chat is loaded. */
  async ready(): Promise<this> {
    await this.#core.ready();
    return this;
  }

  chat(): ChatInterface {
    return this.chatImpl;
  }

  /** Its messages join the chat at the next drain point of a send. Its writes never wait for one. */
  queue(): HookMessageWriter {
    return this.#queue;
  }

  tools(): ToolSuiteInterface {
    return this._tools;
  }

  stream(): ChunkStreamInterface {
    return this.#stream;
  }

  hook(): ServiceHookBuilder {
    return new ServiceHookBuilder(this.#callbacks.adder('service'));
  }

  /** Asks the model and runs its tools, until it has answered or a call waits for approval. */
  async send(): Promise<void> {
    if (this.config.chatFileName !== this.#fileName) {
      throw new TypeError('config.chatFileName was changed after the service was made; make a new service for another chat');
    }
    return this.#order.run(() => this.#core.send(this.#app));
  }

  /** Ends the attempt under way and, with `resend`, starts another. It never starts a send. */
  interrupt(resend?: boolean): void {
    this.#core.interrupt(!!resend);
  }

  /** Asks the send under way for one more attempt. */
  setNeedsResend(): void {
    this.#core.setNeedsResend();
  }

  /** Runs a tool without hooks or approval, and queues the call and its results. */
  async injectToolCall(name: string, args?: Record<string, unknown>): Promise<void> {
    return this.#core.injectToolCall(this.#app, name, args);
  }

  pendingApprovals(): PendingApproval[] {
    return this.#core.pendingApprovals() as PendingApproval[];
  }

  /** Resolves when the loop next rests. Only the first decision on an id counts, from any tab. */
  async approve(id: string): Promise<void> {
    return this.#core.decide(this.#app, id, true, undefined);
  }

  async deny(id: string, reason?: string): Promise<void> {
    return this.#core.decide(this.#app, id, false, reason);
  }

  /** Starts a branch in which this user message has other text, and sends. */
  async edit(id: string, text: string): Promise<void> {
    return this.#core.edit(this.#app, id, text);
  }

  /** Starts a branch in place of this reply, by default the last, and sends. */
  async regenerate(id?: string): Promise<void> {
    return this.#core.regenerate(this.#app, id);
  }

  /** The ids of this message and its alternatives, oldest first. */
  branches(id: string): string[] {
    return this.#core.branches(id) as string[];
  }

  /** Makes the newest branch through this message the active one. */
  async switchBranch(id: string): Promise<void> {
    await this.#core.switchBranch(id);
  }

  /** The content of one of a message's attachments, or null if it is not there. */
  async attachment(id: string): Promise<Blob | null> {
    return attachmentBlob(await this.#core.attachment(id));
  }

  /** The lines of a durable chat's file that could not be used. They stay on disk. */
  damage(): Damage[] {
    return this.#core.damage() as Damage[];
  }

  /** Loads the prompt and hook files, once until the chat is cleared. `send` calls it. */
  init(): Promise<void> {
    return this.#core.init(this.#app);
  }

  loadPromptFiles(): Promise<void> {
    return this.#core.loadPromptFiles(this.#app);
  }

  loadJsonHooks(): Promise<void> {
    return this.#core.loadJsonHooks(this.#app);
  }

  getJsonHooks(): { label: string; target: 'chat' | 'stream' | 'tool' }[] {
    return this.#core.jsonHooks() as ReturnType<ChatService['getJsonHooks']>;
  }

  resetTutorials(): void {
    this._tools.rebuildTutorials();
  }

  /** Starts afresh, and ends any send. Only the service hooks and the session id stay. */
  clear(): void {
    this.#core.reset();
    this.#stream.clear();
    this.chatImpl.clear();
    this._tools.clear();
  }
}
