import type { ChatMessageOrigin, ChatRole } from '../core/service/enums.js';
import type { ToolCall } from './messages.js';
import type { Snapshot } from './snapshot.js';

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
export interface StoredMessage extends ChatMessage {
  id: string;
}

export interface SnapshotMessage extends Omit<StoredMessage, 'outcome'> {
  outcome?: ChatMessage['outcome'] | 'error';
  /** A reply that was cut short. It is not in `messages()`, and the model never sees it. */
  interrupted?: true;
  /** Of an interrupted reply. */
  reasoning?: string;
}

/** `approval`: a call waits for a decision. `elsewhere`: another tab is in the middle of a turn. */
export type ServiceStatus = 'loading' | 'idle' | 'waiting' | 'streaming' | 'tools' | 'approval' | 'elsewhere';

export type ServiceSnapshot = Snapshot<SnapshotMessage, ServiceStatus>;

export interface Attachment {
  /** For `attachment(id)`. Equal contents have equal ids. */
  id: string;
  name: string;
  /** An image's type, or `text/plain`. */
  type: string;
  size: number;
}

export interface UserOptions {
  /** PNG, JPEG, GIF and WebP images, and text files in UTF-8. The message shows once they are read. */
  attachments?: readonly Blob[];
  origin?: ChatMessageOrigin;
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

export interface MessageJSON extends Omit<ChatMessage, 'createdAt'> {
  id?: string;
  createdAt: string;
  /** Reasoning and signatures that the endpoint which gave them may want back. */
  echo?: object;
}

export interface ChatJSON {
  sessionId?: string;
  /** Null if no leaf has text. */
  systemPrompt: PromptJSON | null;
  messages: MessageJSON[];
}
