import { ServiceCore, checkServiceOptions } from '#wasm';
import { ChunkStream } from '../../compat/chunk-stream.js';
import { ChatServiceConfiguration, isPromptDirChosen } from '../../compat/configuration.js';
import { FilePrompts } from '../../compat/file-prompts.js';
import { filesOf } from '../../compat/files.js';
import { pulledEvents, withDetails } from '../../compat/pulled-events.js';
import { ownTransport } from '../../providers/transport.js';
import type { AnyMetadata, ChatUsage, HookMessageWriter, ServiceSnapshot } from '../../types/chat.js';
import type { StreamEvent } from '../../types/chunks.js';
import type { AI, ChatFunction, CompletionsClient } from '../../types/provider.js';
import type { ApproveOptions, AskOptions, EditOptions, SendOptions, SendResult, Step } from '../../types/send.js';
import type { Damage } from '../../types/session.js';
import type { PendingApproval, PendingCall } from '../../types/snapshot.js';
import { attachmentBlob } from '../attachment.js';
import { type Follower, followChats } from '../following.js';
import { chosenStorage, storeHandle } from '../storage.js';
import { Subscribers } from '../subscribers.js';
import { ensureStarted } from '../wasm.js';
import type { App, Provider } from './app.js';
import { readAttachments } from './attachments.js';
import { Callbacks } from './callbacks.js';
import { Chat, Writer } from './chat.js';
import { ServiceHookBuilder } from './hook.js';
import type { ChatInterface, ChunkStreamInterface, ToolSuiteInterface } from './interfaces.js';
import { OutputSchemas } from './output-schemas.js';
import type { Tool, ToolPackage } from './tool.js';
import { type Caller, handleOf, withFiles } from './tool-handle.js';
import { resultOf } from './tool-result.js';
import { ToolSuite } from './tool-suite.js';
import { WriteOrder } from './write-order.js';

export interface ServiceOptions<Metadata extends object = AnyMetadata> extends Partial<
  ChatServiceConfiguration<Metadata>
> {
  /** A transport that may stream, or a client. Give this or `chat`. */
  ai?: AI | CompletionsClient;
  chat?: ChatFunction;
  tools?: readonly (Tool | ToolPackage)[];
}

/** @internal */
export let useProvider: <Metadata extends object>(service: ChatService<Metadata>, provider: () => Provider) => void;

function readObject<Options extends object>(method: string, options: Options): Options {
  if (Object(options) !== options) throw new TypeError(`the options of ${method} must be an object`);
  return options;
}

/** Runs a callback that nothing waits for. */
const logged = (callback: () => unknown): void => void (async () => callback())().catch(console.error);

/** A conversation that runs the model's tools itself. Make one with `create`, or subclass it with a `createStream`. */
export class ChatService<Metadata extends object = AnyMetadata> {
  readonly #core: ServiceCore;
  readonly #subscribers = new Subscribers();
  readonly #callbacks: Callbacks;
  readonly #outputs = new OutputSchemas();
  readonly #order = new WriteOrder();
  readonly #queue: Writer;
  readonly #stream: ChunkStream;
  readonly #fileName: string | undefined;
  // Lent to each call: the garbage collector cannot see what wasm holds.
  readonly #app: App;
  #provider = (): Provider | undefined => undefined;
  readonly #follower: Follower = { follow: (...change) => this.#core.follow(this.#app, ...change) };
  readonly #stopFollowing: (() => void) | undefined;

  config: ChatServiceConfiguration<Metadata>;
  protected readonly chatImpl: ChatInterface<Metadata>;
  protected readonly _tools: ToolSuiteInterface;

  /** The listener is called after each change to the snapshot. This and `getSnapshot` are bound. */
  readonly subscribe: (listener: () => void) => () => void = this.#subscribers.subscribe;

  /** The same object until something changes. */
  readonly getSnapshot = (): ServiceSnapshot<Metadata> =>
    this.#subscribers.withError(this.#core.snapshot() as ServiceSnapshot<Metadata>);

  static {
    useProvider = (service, provider) => (service.#provider = provider);
  }

  /** Resolves once the chat is loaded. It reads no variable, and no file that the options do not name. */
  static async create<Metadata extends object = AnyMetadata>(
    options: ServiceOptions<Metadata>,
  ): Promise<ChatService<Metadata>> {
    const service = serviceFor<Metadata>(options);
    await service.ready();
    await service.init();
    return service;
  }

  constructor(config = new ChatServiceConfiguration<Metadata>()) {
    ensureStarted();
    this.config = config;
    this.#fileName = config.chatFileName;
    const storage = this.#fileName === undefined ? undefined : chosenStorage(config.storage);
    const notify = Subscribers.notifier(new WeakRef(this.#subscribers));
    const core = (this.#core = new ServiceCore(notify, storage && storeHandle(storage), this.#fileName, config.last));
    this.#stopFollowing = storage && followChats(storage, this.#follower);

    const callbacks = (this.#callbacks = new Callbacks(core));
    const filePrompts = new FilePrompts();
    const caller: Caller = { run: (callback) => callbacks.run(callback), messages: () => this.getSnapshot().messages };
    const withMessages = (step: Omit<Step, 'messages'>): Step<Metadata> => ({
      ...step,
      messages: this.getSnapshot().messages,
    });
    this.#app = {
      callHook: (number, args) => callbacks.run(() => callbacks.call(number, args)),
      notifyHook: (number, chunk) => logged(() => callbacks.call(number, [chunk])),
      config: () => this.config,
      prepare: (attempt) => callbacks.run(() => this.config.prepare?.(attempt)),
      prepareStep: (step) => callbacks.run(() => this.config.prepareStep?.(withMessages(step))),
      stopWhen: (step) => callbacks.run(() => this.config.stopWhen?.(withMessages(step))),
      onEvent: (event) => logged(() => this.config.onEvent?.(event)),
      checkOutput: (json, number, value) => this.#outputs.check(json, number, value),
      loadTools: () => tools.load(),
      systemText: () => this.chatImpl.getSystem()?.content,
      tool(name) {
        const tool = tools.get(name);
        return tool && handleOf(tool, caller);
      },
      toolDefinitions: () => tools.getTools(),
      provider: () => this.#provider(),
      hasOwnStream: () => this.createStream !== ChatService.prototype.createStream,
      createStream: (signal, options) => withDetails(this.createStream(signal, options)),
      init: () => this.init(),
      loadFiles: async () => {
        await this.loadPromptFiles();
        await this.loadJsonHooks();
      },
      listFiles: (directory) => filesOf(this.config).list(directory),
      readFile: (path) => filesOf(this.config).read(path),
      createFiles: (directory, names) => filesOf(this.config).create(directory, names),
      promptDirIsChosen: () => isPromptDirChosen(this.config),
      setFilePrompts: (files) => filePrompts.replace(this.chatImpl.system(), files),
    };
    this.chatImpl = new Chat(core, callbacks, this.#app, this.#order);
    const tools = (this._tools = new ToolSuite(this.chatImpl.system(), callbacks));
    this.#queue = new Writer(this.#order, (message) => core.enqueue(this.#app, message));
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

  /** Shows `count` more messages, by default 50, of a chat that was opened with `last`. */
  async loadEarlier(count?: number): Promise<void> {
    await this.#core.loadEarlier(count);
  }

  /** Sends the next request, and all later ones, to this model. It takes `ai` or `chat`, as `create` does. */
  setModel(model: Pick<ServiceOptions, 'ai' | 'chat'>): void {
    const { ai, chat } = readObject('setModel', model);
    checkServiceOptions({ ai, chat }, {});
    if (!ai && !chat) throw new TypeError('setModel needs ai or chat');
    this.#provider = () => ({ transport: ownTransport(ai), ai, chat });
  }

  chat(): ChatInterface<Metadata> {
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

  /** Reads the options that every way of asking takes, as the core wants them. */
  #asking(method: string, options: AskOptions): object {
    const { request, output, signal, ...others } = readObject(method, options);
    const [unknown] = Object.keys(others);
    if (unknown !== undefined) throw new TypeError(`${method} has no option "${unknown}"`);
    const schema = output === undefined || output === null ? output : this.#outputs.add(output);
    return { request, output: schema, signal, isFromCallback: this.#callbacks.isInside };
  }

  /** Asks the model and runs its tools, until it has answered or a call waits. During a turn, it waits for its own. */
  send(): Promise<void>;
  send<Output = unknown>(options: SendOptions<Metadata, Output>): Promise<SendResult<Metadata, Output>>;
  async send(options?: SendOptions<Metadata>): Promise<unknown> {
    if (this.config.chatFileName !== this.#fileName) {
      throw new TypeError(
        'config.chatFileName was changed after the service was made; make a new service for another chat',
      );
    }
    if (options === undefined) return this.#order.run(() => this.#core.sendBare(this.#app));
    if (typeof options !== 'object') throw new TypeError('send takes an object, such as { text }');
    const { text, attachments: files = [], metadata, whenBusy, ...others } = options;
    const [asking, hasQuestion] = [this.#asking('send', others), text !== undefined || files.length > 0];
    if (typeof text === 'string' && !text.trim() && files.length === 0)
      throw new TypeError('send was given a blank text and no attachments');
    if ((metadata || whenBusy === 'steer') && !hasQuestion)
      throw new TypeError(
        `${metadata ? 'metadata' : 'whenBusy'} belongs to a message, so send needs text or attachments too`,
      );
    return this.#order.run(
      (attachments) => {
        const question = hasQuestion ? { role: 'user', content: text ?? '', attachments, metadata } : undefined;
        return this.#core.send(this.#app, asking, question, whenBusy);
      },
      files.length > 0 ? readAttachments(files) : undefined,
    );
  }

  /** Has a queued question join the turn under way, as if it had been sent with `whenBusy: 'steer'`. It gets a new id. */
  async steer<Output = unknown>(id: string, options: AskOptions<Output> = {}): Promise<SendResult<Metadata, Output>> {
    const asking = this.#asking('steer', options);
    return this.#order.run(() => this.#core.steer(this.#app, asking, id));
  }

  /** Extends the last reply, after a cut or a stop. The shorter one stays as another version. */
  async continue<Output = unknown>(options: AskOptions<Output> = {}): Promise<SendResult<Metadata, Output>> {
    const asking = this.#asking('continue', options);
    return this.#order.run(() => this.#core.continueReply(this.#app, asking));
  }

  /** Repeats whatever failed or was stopped last, also after a reload. If nothing did, its `message` is null. */
  async retry<Output = unknown>(options: AskOptions<Output> = {}): Promise<SendResult<Metadata, Output>> {
    const asking = this.#asking('retry', options);
    return this.#order.run(() => this.#core.retry(this.#app, asking));
  }

  /** Picks up a reply that a remote agent is still writing, as after a reload. If there is none, its `message` is null. */
  async resume<Output = unknown>(options: AskOptions<Output> = {}): Promise<SendResult<Metadata, Output>> {
    return this.#core.resume(this.#app, this.#asking('resume', options));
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
    return this.#core.waitingCalls(true) as PendingApproval[];
  }

  /** Runs the call, and goes on with its turn. Only the first decision on an id counts, from any tab. */
  async approve<Output = unknown>(
    id: string,
    options: ApproveOptions<Output> = {},
  ): Promise<SendResult<Metadata, Output>> {
    const { args, ...others } = readObject('approve', options);
    return this.#core.approve(this.#app, this.#asking('approve', others), id, args);
  }

  /** Tells the model that the user refused the call, and goes on with its turn. */
  deny<Output = unknown>(
    id: string,
    reason?: string,
    options?: AskOptions<Output>,
  ): Promise<SendResult<Metadata, Output>>;
  deny<Output = unknown>(id: string, options: AskOptions<Output>): Promise<SendResult<Metadata, Output>>;
  async deny(id: string, reason?: string | AskOptions, options: AskOptions = {}): Promise<unknown> {
    if (reason && typeof reason === 'object') return this.deny(id, undefined, reason);
    return this.#core.deny(this.#app, this.#asking('deny', options), id, reason);
  }

  /** The calls of tools without an `execute`. */
  pendingCalls(): PendingCall[] {
    return this.#core.waitingCalls(false) as PendingCall[];
  }

  /** Answers the call with what an `execute` could return, and goes on with its turn. The first answer counts. */
  async respond<Output = unknown>(
    id: string,
    result: unknown,
    options: AskOptions<Output> = {},
  ): Promise<SendResult<Metadata, Output>> {
    const asking = this.#asking('respond', options);
    return this.#order.run(
      (returned) => this.#core.respond(this.#app, asking, id, returned),
      withFiles(resultOf(result)),
    );
  }

  /** Merges into the message's metadata. Null removes a key. */
  async annotate(id: string, metadata: { [Key in keyof Metadata]?: Metadata[Key] | null }): Promise<void> {
    return this.#core.annotate(id, metadata);
  }

  /** Removes the message for good. A call and its results go together. */
  async erase(id: string): Promise<void> {
    await this.#core.erase(id);
  }

  /** Starts a branch in which this user message has other text, and sends. */
  async edit<Output = unknown>(
    id: string,
    text: string,
    options: EditOptions<Output> = {},
  ): Promise<SendResult<Metadata, Output>> {
    const { attachments, ...others } = readObject('edit', options);
    const asking = this.#asking('edit', others);
    return this.#order.run(
      (read) => this.#core.edit(this.#app, asking, id, text, read),
      attachments && readAttachments(attachments),
    );
  }

  /** Starts a branch in place of this reply, by default the last, and sends. */
  async regenerate<Output = unknown>(
    id?: string,
    options: AskOptions<Output> = {},
  ): Promise<SendResult<Metadata, Output>> {
    return this.#core.regenerate(this.#app, this.#asking('regenerate', options), id);
  }

  /** Counts every request that the chat has paid for: all branches, summaries and erased replies. */
  usage(): ChatUsage {
    return this.#core.usage() as ChatUsage;
  }

  /** The ids of this message and its alternatives, oldest first. It throws if `last` has left any of them unloaded. */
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

  /** The lines of a durable chat's file that could not be used. They stay on disk. It throws unless all is loaded. */
  damage(): Damage[] {
    return this.#core.damage() as Damage[];
  }

  /** Loads the prompt and hook files, once until the chat is cleared. `send` calls it. */
  init(): Promise<void> {
    return this.#core.load(this.#app, undefined);
  }

  loadPromptFiles(): Promise<void> {
    return this.#core.load(this.#app, 'prompts');
  }

  loadJsonHooks(): Promise<void> {
    return this.#core.load(this.#app, 'hooks');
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

  /** Stops any send, keeping what it has, and stops following the stored chat. All later work rejects. */
  dispose(): void {
    this.#core.dispose();
    this.#stopFollowing?.();
  }
}

function configOf<Metadata extends object>({
  ai,
  chat,
  ...options
}: ServiceOptions<Metadata>): ChatServiceConfiguration<Metadata> {
  const [config, { request }] = [new ChatServiceConfiguration<Metadata>({}), options];
  if (!options.files) config.systemPromptDir = '';
  checkServiceOptions({ ai, chat, request, contextWindow: options.contextWindow }, options);
  if (!ai && !chat) throw new TypeError('ChatService.create needs the option ai or chat');
  for (const [key, value] of Object.entries(options).filter(([key]) => key !== 'tools')) {
    if (!(key in config) || key in Object.prototype) throw new TypeError(`options has no field "${key}"`);
    if (value !== undefined) Object.assign(config, { [key]: value });
  }
  config.request = { ...request };
  return config;
}

/**
 * A service that is still loading. With `existing`, gives that one these options instead, but for `tools`.
 * @internal
 */
export function serviceFor<Metadata extends object>(
  options: ServiceOptions<Metadata>,
  existing?: ChatService<Metadata>,
): ChatService<Metadata> {
  const [config, { tools }] = [configOf(options), options];
  const service = existing ?? new ChatService<Metadata>(config);
  service.config = config;
  service.setModel(options);
  if (!existing) for (const tool of tools ?? []) service.tools().add(tool);
  return service;
}
