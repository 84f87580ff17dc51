// What an adapter is given, and what it yields. src/model/adapter/ writes the one and reads the other.
import type { DataPart, Source } from '../types/chat.js';
import type { ToolDefinition } from '../types/provider.js';
import type { OpenAICompatibleOptions, Transport } from '../types/transport.js';
import { makeTransport } from './transport.js';

/** What a provider wants back with a message, by the provider's name. */
export type Metadata = Record<string, Record<string, unknown>>;

export type Outcome = 'error' | 'denied' | 'cancelled' | 'unknown';

export interface FilePart {
  type: 'file';
  url: string;
  filename?: string;
}

export interface Call {
  id: string;
  name: string;
  /** A JSON object, as text. */
  arguments: string;
  metadata?: Metadata;
}

/** An adapter's own note on a reply. `calls` has its notes on single calls and messages, by their ids. */
export interface Note {
  [field: string]: unknown;
  calls?: Record<string, object>;
}

export interface Message {
  /** The id that a service has stored it under. */
  id?: string;
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool';
  parts: ({ type: 'text'; text: string } | FilePart)[];
  calls: Call[];
  callId?: string;
  outcome?: Outcome;
  /** What the user decided on the call. With `approved`, the back end is to run it now, and there is no result yet. */
  decision?: 'approved' | 'denied';
  reason?: string;
  /** The blocks that this adapter yielded with the reply. */
  blocks?: object[];
  opaque?: { agent?: Note };
}

export interface ModelRequest {
  /** An `aside`, such as for a summary, is no part of the conversation. */
  purpose: 'reply' | 'regenerate' | 'resume' | 'aside';
  /** The id of the reply that is regenerated, or of the question that was edited. */
  replaces?: string;
  /** Each call has its result right after it, and no message has another endpoint's data. */
  messages: Message[];
  /** The options as the app wrote them, in OpenAI's names. */
  options: { tools?: ToolDefinition[]; threadId?: string; [option: string]: unknown };
}

export interface Counts {
  inputTokens?: number | undefined;
  outputTokens?: number | undefined;
  cachedTokens?: number | undefined;
  reasoningTokens?: number | undefined;
  cost?: unknown;
}

/** A piece of a reply that is to come back with it. If all of a step's are plain, none is stored. */
export interface Block {
  key: number | string;
  isPlain?: boolean;
}

export type ModelEvent =
  /** Where the request went, so that an error can name the address and hide the secrets. */
  | { type: 'request'; url: string; headers: Record<string, string> }
  | { type: 'error'; status?: number | undefined; body: string; headers?: object | undefined }
  /** A request to resume has found a reply. Any other first event says that there is none. */
  | { type: 'resumed' }
  | { type: 'content' | 'reasoning'; text: string }
  | {
      type: 'tool_call_delta';
      index: number;
      id?: string;
      name?: string;
      arguments?: string;
      extra_content?: object | undefined;
    }
  /** The arguments that a call has in the end, if they are not those that were streamed. */
  | { type: 'tool_input'; id: string; arguments: string }
  /** The result of a call that the server ran. */
  | { type: 'tool_result'; id: string; output: unknown; outcome?: Outcome }
  /** Whether the server holds a call until the user approves it. */
  | { type: 'approval'; id: string; isHeld: boolean }
  | { type: 'source'; source: Source }
  | { type: 'data'; part: DataPart }
  | { type: 'block' | 'block_update'; block: Block }
  /** Fields for the note on the reply or, with `about`, on one of its calls or messages. */
  | { type: 'note'; about?: string; fields: object }
  /** A `reset` takes back all since the last `step`. */
  | { type: 'step' | 'reset' }
  /** A reply with no finish counts as cut. */
  | { type: 'finish'; reason: string; usage: Counts; envelope: object }
  /** A ping only shows that the server is alive. */
  | { type: 'ping' };

export type AdapterOptions = Pick<OpenAICompatibleOptions, 'maxRetries' | 'stallTimeout'>;

export type Adapter = (request: ModelRequest, signal: AbortSignal) => AsyncIterable<ModelEvent>;

/** An `ai` with the valid requests, retries and coded errors of `openAICompatible`. */
export function fromAdapter(
  settings: AdapterOptions & { baseURL: string; model?: string },
  way: 'adapter' | 'agent',
  adapter: Adapter,
): Transport {
  return makeTransport({ ...settings, fetch: adapter }, way);
}

export const textOf = ({ parts }: Message): string =>
  parts.map((part) => (part.type === 'text' ? part.text : '')).join('');

/** `data` is the base64 of a data URL. */
export function fileOf({ url, filename }: FilePart): {
  url: string;
  mediaType: string;
  data?: string;
  filename?: string;
} {
  const [prefix, mediaType = 'image/*'] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  return { url, mediaType, ...(prefix && { data: url.slice(prefix.length) }), ...(filename && { filename }) };
}

/** The events, or a ping if there are none, since whatever a server sends shows that it has not stalled. */
export const alive = (events: ModelEvent[]): ModelEvent[] => (events.length > 0 ? events : [{ type: 'ping' }]);

/** A copy as JSON has it, with no field that is undefined. */
export const plain = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

/** Reads a stream with a reader, since Safari's streams lack `for await`. */
export async function* itemsOf<Item>(stream: ReadableStream<Item>): AsyncGenerator<Item> {
  const reader = stream.getReader();
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) yield step.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}
