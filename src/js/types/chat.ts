import type { ChatMessageOrigin, ChatRole, FinishReason } from '../core/service/enums.js';
import type { ToolCall } from './messages.js';
import type { PendingCall, Snapshot } from './snapshot.js';
import type { Omitted } from './window.js';

/** The app's own JSON object, if it gives no type for it. */
export type AnyMetadata = Record<string, unknown>;

export interface TokenUsage {
  inputTokens: number;
  outputTokens: number;
  /** Of the input. */
  cachedTokens?: number;
  /** Of the output. */
  reasoningTokens?: number;
  /** The price that the server named, in its own unit, which is usually US dollars. */
  cost?: number;
}

/** Every request that a chat has paid for: all branches, summaries and erased replies. */
export interface ChatUsage extends TokenUsage {
  requests: number;
  cachedTokens: number;
  reasoningTokens: number;
}

export interface Source {
  url?: string;
  title?: string;
  [field: string]: unknown;
}

/** What a remote agent sent for the UI. */
export interface DataPart {
  type: string;
  id?: string;
  data: unknown;
}

/** Each is there only where it applies. The model sees none of them. */
export interface MessageDetails<Metadata extends object = AnyMetadata> {
  model?: string;
  finishReason?: FinishReason;
  usage?: TokenUsage;
  sources?: Source[];
  parts?: DataPart[];
  omitted?: Omitted;
  /** On a tool's result: the tool, and the JSON value that it returned. */
  name?: string;
  data?: unknown;
  metadata?: Partial<Metadata>;
}

export interface ChatMessage {
  role: ChatRole;
  content: string;
  createdAt: Date;
  origin: ChatMessageOrigin;
  tool_calls?: ToolCall[];
  tool_call_id?: string;
  attachments?: Attachment[];
  /** On a tool message that the service wrote in the tool's place. After `unknown`, the tool may have taken effect. */
  outcome?: 'denied' | 'cancelled' | 'unknown';
}

export interface SystemMessage extends ChatMessage {
  role: 'system';
  origin: 'system';
}

/** A message that is in a chat. */
export interface StoredMessage<Metadata extends object = AnyMetadata> extends ChatMessage, MessageDetails<Metadata> {
  id: string;
}

export interface SnapshotMessage<Metadata extends object = AnyMetadata> extends Omit<
  StoredMessage<Metadata>,
  'outcome'
> {
  outcome?: ChatMessage['outcome'] | 'error';
  /** A reply that was cut short. It is not in `messages()`, and the model sees it only if a question follows it. */
  interrupted?: true;
  /** Of an interrupted reply. */
  reasoning?: string;
  /** The ids of this message and its alternatives, oldest first. It is there only if the message has alternatives. */
  versions?: string[];
  /** This field marks a question that has joined the turn before it, or waits to. */
  steers?: true;
}

/** `approval`: a call waits for a decision. `pending`: one waits for `respond`, or for sync. `elsewhere`: another tab is in a turn. */
export type ServiceStatus =
  'loading' | 'idle' | 'waiting' | 'streaming' | 'tools' | 'approval' | 'pending' | 'elsewhere';

export interface ServiceSnapshot<Metadata extends object = AnyMetadata> extends Snapshot<
  SnapshotMessage<Metadata>,
  ServiceStatus
> {
  /** Whether the chat is at rest, and `retry` has something to repeat. */
  canRetry: boolean;
  /** Whether `last` has left out messages before these. `loadEarlier` shows them. */
  hasEarlier: boolean;
  /** The last message of a branch on which another device has gone on. `switchBranch` shows it. */
  otherBranch: string | null;
  /** They join `messages` after the turn under way, or with the next send. */
  queued: readonly SnapshotMessage<Metadata>[];
  pendingCalls: readonly PendingCall[];
  /** What each running tool last reported, by the id of its call. */
  progress: Readonly<Record<string, unknown>>;
}

export interface Attachment {
  /** For `attachment(id)`. Equal contents have equal ids. */
  id: string;
  name: string;
  /** An image's type, `application/pdf` or `text/plain`. */
  type: string;
  size: number;
}

export interface UserOptions {
  /** PNG, JPEG, GIF and WebP images, PDFs, and text files in UTF-8 or UTF-16. The message shows once they are read. */
  attachments?: readonly Blob[];
  origin?: ChatMessageOrigin;
  metadata?: object;
}

export interface MessageWriter {
  user(text: string, options?: UserOptions): Promise<void>;
  assistant(text: string, calls?: readonly ToolCall[]): Promise<void>;
  tool(text: string, id: string): Promise<void>;
  reasoning(text: string): Promise<void>;
}

/** The same writers, with an origin other than the role's usual one. */
export interface HookMessageWriter extends MessageWriter {
  user(text: string, options?: ChatMessageOrigin | UserOptions): Promise<void>;
  assistant(text: string, calls?: readonly ToolCall[], origin?: ChatMessageOrigin): Promise<void>;
  tool(text: string, id: string, origin?: ChatMessageOrigin): Promise<void>;
  reasoning(text: string, origin?: ChatMessageOrigin): Promise<void>;
}

export type PromptJSON =
  | { type: 'prompt'; title: string; content: string; id?: string }
  | { type: 'container'; title: string; components: PromptJSON[]; id?: string };

export interface MessageJSON extends Omit<ChatMessage, 'createdAt'>, MessageDetails {
  id?: string;
  createdAt: string;
  /** Reasoning and signatures that the endpoint which gave them may want back. */
  echo?: object;
  /** The stored options of its turn, and the JSON Schema of that turn's output. */
  request?: object;
  output?: object;
}

export interface ChatJSON {
  sessionId?: string;
  /** Null if no leaf has text. */
  systemPrompt: PromptJSON | null;
  messages: MessageJSON[];
}
