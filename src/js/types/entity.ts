import type { ModelMessage, ToolResultInput, UserInput } from './messages.js';
import type { ProviderReply, ReplyMessage } from './provider.js';

/** Asks a model for the memory note. By default `globalThis.ai.fetch`. */
export type MemoryRequest = (messages: ModelMessage[]) => ProviderReply | PromiseLike<ProviderReply>;

export interface UserMessageOptions {
  /** Keeps it out of the memory note. It is still shown. */
  hidden?: boolean;
  persist?: boolean;
}

export interface AIMessageOptions {
  /** With false, no memory job runs and the row stays out of later ones. */
  extractMemory?: boolean;
  persist?: boolean;
  name?: string;
}

export interface ToolExchange {
  id: string;
  name: string;
  arguments: string | { message: string; [field: string]: unknown };
  result: unknown;
  persist?: boolean;
}

export type EntityTurn = {
  assistantMessage: ReplyMessage;
  messagePersist?: boolean;
  responsePersist?: boolean;
  /** With false, no memory job runs for this turn. */
  extractMemory?: boolean;
  memoryRequest?: MemoryRequest;
  name?: string;
} & (
  | { requestMessage: UserInput | ToolResultInput; requestMessages?: never }
  | { requestMessages: readonly ToolResultInput[]; requestMessage?: never }
);
