import type { ChatkeepError } from './errors.js';
import type { AssistantMessage, Extras } from './messages.js';
import type { RequestOptions, StreamRequest } from './provider.js';

export interface OpenAICompatibleOptions {
  /** What comes before `/chat/completions`. A query is kept. */
  baseURL: string | URL;
  /** A request's own `model` comes first. */
  model?: string;
  /** A function is asked before each attempt. */
  apiKey?: string | null | (() => string | null | undefined | PromiseLike<string | null | undefined>);
  headers?: Record<string, string | undefined>;
  fetch?: (url: string, init: RequestInit) => PromiseLike<Response>;
  /** By default 2. */
  maxRetries?: number;
  /** How many milliseconds the server may send nothing at all. By default five minutes. */
  stallTimeout?: number;
}

export interface Usage extends Extras {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
}

export interface CompletionChoice {
  index: number;
  message: AssistantMessage;
  finish_reason: string | null;
}

export interface Completion extends Extras {
  id?: string;
  model?: string;
  choices: [CompletionChoice, ...CompletionChoice[]];
  usage?: Usage;
}

export interface TransportRequest extends RequestOptions {
  /** Any conversation. It is made valid on the way. */
  messages: readonly ({ role: string; content?: unknown } & Extras)[];
  signal?: AbortSignal | null;
}

type Callbacks = Partial<Pick<StreamRequest, 'onChunk' | 'onDataChunk' | 'onDataResult' | 'onResponse' | 'onToolCall'>>;

export interface Transport {
  fetchRequest(request: TransportRequest): Promise<Completion>;
  streamRequest(request: TransportRequest & Callbacks): Promise<Completion>;
}

export interface TransportError extends ChatkeepError {
  /** Of the response, if there was one. */
  status?: number;
  /** The server's own text. */
  detail: string;
  /** How many milliseconds the server asked to wait. */
  retryAfter?: number;
}
