import { ServiceCore } from '#wasm';
import type {
  AnyMetadata,
  ChatJSON,
  HookMessageWriter,
  StoredMessage,
  SystemMessage,
  UserOptions,
} from '../../types/chat.js';
import type { ToolCall } from '../../types/messages.js';
import { ensureStarted } from '../wasm.js';
import type { ChatApp } from './app.js';
import { readAttachments } from './attachments.js';
import { Callbacks } from './callbacks.js';
import type { ChatMessageOrigin } from './enums.js';
import { ChatHookBuilder } from './hook.js';
import type { ChatInterface } from './interfaces.js';
import { PromptContainer, promptFromJSON } from '../../compat/prompt.js';
import { WriteOrder } from './write-order.js';

/** @internal */
export class Writer implements HookMessageWriter {
  constructor(
    private readonly order: WriteOrder,
    private readonly accept: (message: object) => unknown,
  ) {}

  async user(content: string, options?: ChatMessageOrigin | UserOptions): Promise<void> {
    const {
      origin,
      metadata,
      attachments: files = [],
    } = typeof options === 'string' ? ({ origin: options } as UserOptions) : (options ?? {});
    await this.order.run(
      (attachments) => this.accept({ role: 'user', content, origin, metadata, attachments }),
      files.length > 0 ? readAttachments(files) : undefined,
    );
  }

  async assistant(content: string, calls?: readonly ToolCall[], origin?: ChatMessageOrigin): Promise<void> {
    await this.write({ role: 'assistant', content, tool_calls: calls, origin });
  }

  async tool(content: string, id: string, origin?: ChatMessageOrigin): Promise<void> {
    await this.write({ role: 'tool', content, tool_call_id: id, origin });
  }

  async reasoning(content: string, origin?: ChatMessageOrigin): Promise<void> {
    await this.write({ role: 'reasoning', content, origin });
  }

  private write(message: object): Promise<unknown> {
    return this.order.run(() => this.accept(message));
  }
}

/** @internal */
export class Chat<Metadata extends object = AnyMetadata> extends Writer implements ChatInterface<Metadata> {
  readonly #root = new PromptContainer('');

  constructor(
    private readonly core: ServiceCore,
    private readonly callbacks: Callbacks,
    app: ChatApp,
    order = new WriteOrder(),
  ) {
    super(order, (message) => core.write(app, message));
  }

  messages(): StoredMessage<Metadata>[] {
    return this.core.messages() as StoredMessage<Metadata>[];
  }

  system(): PromptContainer {
    return this.#root;
  }

  getSystem(): SystemMessage | null {
    const message = this.#root.message();
    return message.content ? message : null;
  }

  hook(): ChatHookBuilder {
    return new ChatHookBuilder(this.callbacks.adder('chat'));
  }

  clear(retainHooks = false): void {
    this.#root.clear();
    if (!retainHooks) this.callbacks.remove('chat');
    // Nobody can await it. A send that follows fails if this does.
    this.core.restartChat([], undefined).catch(console.error);
  }

  toJSON(): ChatJSON {
    const { sessionId, messages } = this.core.toJSON() as ChatJSON;
    return { sessionId, systemPrompt: this.#root.hasContent() ? this.#root.toJSON() : null, messages };
  }

  restore(json: ChatJSON): Promise<void> {
    const prompt = json.systemPrompt ? promptFromJSON(json.systemPrompt) : undefined;
    const stored = this.core.restartChat(json.messages, json.sessionId);
    this.#root.become(prompt);
    return stored;
  }
}

/** A chat of its own, with no service and no hooks. */
export function chatFromJSON(json: ChatJSON): ChatInterface {
  ensureStarted();
  const core = new ServiceCore(() => undefined, undefined, undefined, undefined);
  const callbacks = new Callbacks(core);
  const chat = new Chat(core, callbacks, { callHook: (number, args) => callbacks.call(number, args) });
  void chat.restore(json);
  return chat;
}
