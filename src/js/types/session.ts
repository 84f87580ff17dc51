import type { AssistantMessage, ModelMessage, ToolResultInput, TranscriptRow, UserInput } from './messages.js';
import type { AI, ChatFunction, CompletionsClient, ProviderReply, RequestOptions } from './provider.js';
import type { Snapshot } from './snapshot.js';
import type { ContextWindow, Omitted } from './window.js';

/**
 * Awaited before each user turn. Its text goes before the input as a user message, in that request
 * only. A throw fails the turn.
 */
export type ContextBuilder = (turn: {
  input: string;
  history: ModelMessage[];
  signal: AbortSignal | null;
}) => string | null | undefined | PromiseLike<string | null | undefined>;

export interface SessionSettings {
  /** A transport that may stream, or a client. Give this or `chat`. */
  ai?: AI | CompletionsClient;
  chat?: ChatFunction;
  aiName?: string;
  /** Any nonempty string. By default a new one. */
  chatFileName?: string;
  /** By default true if there is a `chatFileName`. */
  loadExisting?: boolean;
  /** Keeps a note about the user, with one more request after each turn. By default true. */
  memory?: boolean;
  request?: RequestOptions;
  /** Never stored. */
  systemPrompt?: string;
  contextBuilder?: ContextBuilder;
  /** Leaves the oldest turns out of a request that would not fit. The stored chat stays whole. */
  contextWindow?: ContextWindow;
  /** Accepted, and has no effect. */
  responseLength?: unknown;
}

interface TurnOptions {
  /** Laid over the session's `request`. */
  request?: RequestOptions;
  signal?: AbortSignal | null;
}

export type SendInput = TurnOptions & { response?: { persist?: boolean } } & (
    | { message: UserInput | ToolResultInput; messages?: never }
    | { messages: readonly ToolResultInput[]; message?: never }
  );

export interface OpenInput extends TurnOptions {
  message: { content: string; role?: 'user'; persist?: false };
}

export interface OpenResult {
  provider: string | null;
  model: string | null;
  message: AssistantMessage & { name?: string; timestamp?: number };
  /** The provider's own object. */
  providerResponse: ProviderReply;
  done: boolean;
  doneReason: string | null;
  promptEvalCount: number | null;
  evalCount: number | null;
  omitted?: Omitted;
}

export interface TurnResult extends OpenResult {
  retained: boolean;
}

export interface Damage {
  /** Counted from 1. */
  line: number;
  reason: string;
}

export interface SessionSnapshot extends Snapshot<TranscriptRow, 'loading' | 'idle' | 'waiting' | 'streaming'> {
  /** The user's message of the turn under way. It joins `messages` only when the turn is stored. */
  question: string | null;
}
