import type { TokenUsage } from './chat.js';
import type { ErrorCode } from './errors.js';
import type { ModelMessage } from './messages.js';
import type { RequestOptions } from './provider.js';

interface BaseEvent {
  /** A `request` and its `response` have the same id, and so have a `tool-start` and its `tool-end`. */
  id: string;
  /** The id of the question that began the turn, or null if there is none. */
  turnId: string | null;
  step: number;
  /** When it happened, in epoch milliseconds. */
  time: number;
}

interface EndEvent extends BaseEvent {
  durationMs: number;
  /** Plain facts of what went wrong. The error itself is left out, since a client's may hold its headers. */
  error?: { name: string; message: string; code?: ErrorCode | (string & {}); status?: number };
}

/** The model is about to be asked. A service that has only its own `createStream` cannot tell what is sent. */
export interface RequestEvent extends BaseEvent {
  type: 'request';
  purpose: 'reply' | 'summary';
  /** The model that is asked for, if it is known. */
  model?: string;
  messages?: ModelMessage[];
  /** The options that cannot hold a key. */
  request?: RequestOptions;
  /** The names of the functions on offer. */
  tools?: string[];
}

/** A request has ended, in any way. */
export interface ResponseEvent extends EndEvent {
  type: 'response';
  purpose: 'reply' | 'summary';
  /** The model that the server named. */
  model?: string;
  finishReason?: string;
  usage?: TokenUsage;
}

export interface ToolStartEvent extends BaseEvent {
  type: 'tool-start';
  callId: string;
  name: string;
  args: Record<string, unknown>;
}

export interface ToolEndEvent extends EndEvent {
  type: 'tool-end';
  callId: string;
  name: string;
  /** How the tool failed. A tool that succeeded has no outcome. */
  outcome?: 'error' | 'unknown';
}

/** What `onEvent` gets. */
export type ServiceEvent = RequestEvent | ResponseEvent | ToolStartEvent | ToolEndEvent;
