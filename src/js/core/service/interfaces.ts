import type { AnyMetadata, ChatJSON, HookMessageWriter, StoredMessage, SystemMessage } from '../../types/chat.js';
import type { Chunk, StreamSummary } from '../../types/chunks.js';
import type { ToolDefinition } from '../../types/provider.js';
import type { FinishReason } from './enums.js';
import type { ChatHookBuilder, HasHooks, StreamHookBuilder, ToolHookBuilder } from './hook.js';
import type { PromptContainer } from '../../compat/prompt.js';
import type { Tool, ToolPackage } from './tool.js';

/**
 * A write is in `messages()` at once, and resolves when it is stored and its hooks have run. A user's message
 * during a reply waits in the snapshot's `queued` until that turn is over.
 */
export interface ChatInterface<Metadata extends object = AnyMetadata>
  extends HookMessageWriter, HasHooks<ChatHookBuilder> {
  /** Copies of the active branch, without the system message. */
  messages(): StoredMessage<Metadata>[];
  /** The root of the prompt tree. */
  system(): PromptContainer;
  /** Null if no leaf has text. */
  getSystem(): SystemMessage | null;
  /** Empties the messages and the prompt tree. A durable chat keeps what is stored, as another branch. */
  clear(retainHooks?: boolean): void;
  toJSON(): ChatJSON;
  /** Replaces the messages and the prompt tree at once, and resolves when that is stored. */
  restore(json: ChatJSON): Promise<void>;
}

export interface ChunkStreamInterface extends HasHooks<StreamHookBuilder> {
  /** Of the latest attempt. */
  chunks(): Chunk[];
  finishReason(): FinishReason | undefined;
  /** One for each round, until `clearSummaries`. */
  summary(): StreamSummary[];
  clear(retainHooks?: boolean): void;
  clearSummaries(): void;
}

export interface ToolSuiteInterface extends HasHooks<ToolHookBuilder> {
  /** If a name is taken, it throws and adds nothing. */
  add(added: Tool | ToolPackage): void;
  get(name: string): Tool | undefined;
  /** As a request's `tools`. */
  getTools(): ToolDefinition[];
  clear(retainHooks?: boolean): void;
  rebuildTutorials(): void;
}
