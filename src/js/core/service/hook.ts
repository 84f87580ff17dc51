import type { StoredMessage } from '../../types/chat.js';
import type { Chunk } from '../../types/chunks.js';
import type { ToolCallInfo, ToolResult } from '../../types/tools.js';
import type { ChatRole, ChunkType } from './enums.js';

export abstract class Hook {
  #disposed = false;

  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    this.onDispose();
  }

  protected abstract onDispose(): void;

  protected isDisposed(): boolean {
    return this.#disposed;
  }

  /** Logs what `action` throws. */
  protected safeInvoke(action: () => unknown): void {
    void this.asyncSafeInvoke(action);
  }

  protected async asyncSafeInvoke(action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      console.error(error);
    }
  }
}

export interface HasHooks<Builder> {
  hook(): Builder;
}

export abstract class HookBuilderBase<Callback extends (...args: never[]) => unknown> {
  /** The callback may call back into the service. What it throws is logged. */
  abstract do(callback: Callback): Hook;
}

export interface HookSpec {
  target: string;
  only: readonly string[];
  regex?: string | RegExp;
  maxTriggers?: number;
}

export type AddHook = (spec: HookSpec, callback: (...args: never[]) => unknown) => Hook;

export class FilteredHookBuilder<Callback extends (...args: never[]) => unknown> extends HookBuilderBase<Callback> {
  readonly #add: AddHook;
  protected readonly spec: HookSpec;

  constructor(add: AddHook, target: string, only: readonly string[] = []) {
    super();
    this.#add = add;
    this.spec = { target, only };
  }

  do(callback: Callback): Hook {
    return this.#add(this.spec, callback);
  }
}

/** Its hooks are awaited. With no role and no regex, they never fire. */
export class MessageHookBuilder extends FilteredHookBuilder<
  (message: StoredMessage, matches: RegExpExecArray) => unknown
> {
  regex(pattern: string | RegExp): this {
    this.spec.regex = pattern;
    return this;
  }

  maxTriggers(count: number): this {
    this.spec.maxTriggers = count;
    return this;
  }
}

/** Its hooks are not awaited. */
export class StreamChunkFilterBuilder<Of extends Chunk = Chunk> extends FilteredHookBuilder<(chunk: Of) => unknown> {}

export class ChatHookBuilder {
  constructor(private readonly add: AddHook) {}

  message(...roles: ChatRole[]): MessageHookBuilder {
    return new MessageHookBuilder(this.add, 'message', roles);
  }
}

export class StreamHookBuilder {
  constructor(private readonly add: AddHook) {}

  /** Without types, all of them. */
  chunks<Type extends ChunkType = ChunkType>(
    ...types: Type[]
  ): StreamChunkFilterBuilder<Extract<Chunk, { type: Type }>> {
    return new StreamChunkFilterBuilder(this.add, 'chunk', types);
  }
}

/** Its hooks are awaited. */
export class ToolHookBuilder {
  #names: string[] = [];

  constructor(private readonly add: AddHook) {}

  filter(...names: string[]): this {
    this.#names = names;
    return this;
  }

  /** Edits to `args` are what is validated, approved, stored and run. */
  before(): HookBuilderBase<(name: string, args: Record<string, unknown>, call: ToolCallInfo) => unknown> {
    return new FilteredHookBuilder(this.add, 'before', this.#names);
  }

  after(): HookBuilderBase<(result: ToolResult, call: ToolCallInfo) => unknown> {
    return new FilteredHookBuilder(this.add, 'after', this.#names);
  }

  error(): HookBuilderBase<(name: string, error: Error, call: ToolCallInfo) => unknown> {
    return new FilteredHookBuilder(this.add, 'error', this.#names);
  }
}

/** Its hooks are awaited. */
export class ServiceHookBuilder {
  constructor(private readonly add: AddHook) {}

  beforeSendLoop(): HookBuilderBase<() => unknown> {
    return new FilteredHookBuilder(this.add, 'beforeSendLoop');
  }

  beforeSend(): HookBuilderBase<() => unknown> {
    return new FilteredHookBuilder(this.add, 'beforeSend');
  }

  afterSend(): HookBuilderBase<() => unknown> {
    return new FilteredHookBuilder(this.add, 'afterSend');
  }

  afterSendLoop(): HookBuilderBase<() => unknown> {
    return new FilteredHookBuilder(this.add, 'afterSendLoop');
  }
}
