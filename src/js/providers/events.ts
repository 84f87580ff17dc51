// What an adapter is given, and what it yields. src/model/events.rs reads the events.
import type { DataPart, Source } from '../types/chat.js';
import type { ToolDefinition } from '../types/provider.js';
import type { OpenAICompatibleOptions, Transport } from '../types/transport.js';
import { makeTransport } from './transport.js';

/** What a provider wants back with a message, by the provider's name. */
export type Metadata = Record<string, Record<string, unknown>>;

export type ContentPart =
  | { type: 'text'; text: string }
  | { type: 'image_url'; image_url: { url: string } }
  | { type: 'file'; file: { filename: string; file_data: string } };

export interface Message {
  role: 'system' | 'developer' | 'user' | 'assistant' | 'tool';
  content: string | ContentPart[];
  tool_call_id?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string }; extra_content?: Metadata }[];
  reasoning_details?: { text?: string; metadata?: Metadata }[];
  extra_content?: Metadata;
}

/** A request of OpenAI's chat API. Its messages are valid, and have only this endpoint's own metadata. */
export interface Body {
  messages: Message[];
  tools?: ToolDefinition[];
  /** Of a service's chat, for a remote agent. */
  threadId?: string;
  [option: string]: unknown;
}

export interface Counts {
  input?: number | undefined;
  output?: number | undefined;
  cached?: number | undefined;
  reasoning?: number | undefined;
}

export type ModelEvent =
  | { type: 'content' | 'reasoning'; text: string }
  | {
      type: 'tool_call_delta';
      index: number;
      id?: string;
      name?: string;
      arguments?: string;
      extra_content?: object | undefined;
    }
  /** Of a call that the server ran. */
  | { type: 'tool_result'; id: string; output: unknown; isError?: boolean }
  | { type: 'source'; source: Source }
  | { type: 'data'; part: DataPart }
  | { type: 'usage'; usage: object }
  | { type: 'finish'; reason: string; details: { envelope: object; extras?: object } }
  | { type: 'error'; status?: number | undefined; body: string; headers?: object | undefined }
  /** It only shows that the server is alive. */
  | { type: 'ping' };

export type AdapterOptions = Pick<OpenAICompatibleOptions, 'maxRetries' | 'stallTimeout'>;

/** It has the valid requests, retries and coded errors of `openAICompatible`. */
export function fromEvents(
  options: AdapterOptions & { baseURL: string; model?: string; isAgent?: boolean },
  ask: (body: Body, signal: AbortSignal) => AsyncIterable<ModelEvent>,
): Transport {
  const { isAgent, ...settings } = options;
  return makeTransport({ ...settings, fetch: ask }, 'events', isAgent);
}

/** The last events of a reply. */
export function ending(
  reason: string,
  { input, output, cached, reasoning }: Counts,
  envelope: object,
  extras?: object,
): ModelEvent[] {
  const usage =
    input === undefined && output === undefined
      ? undefined
      : {
          prompt_tokens: input,
          completion_tokens: output,
          total_tokens: (input ?? 0) + (output ?? 0),
          ...(cached !== undefined && { prompt_tokens_details: { cached_tokens: cached } }),
          ...(reasoning !== undefined && { completion_tokens_details: { reasoning_tokens: reasoning } }),
        };
  // As JSON, which has no fields that are undefined.
  const details = JSON.parse(JSON.stringify({ envelope: { ...envelope, usage }, extras }));
  return [
    { type: 'usage', usage: usage ?? {} },
    { type: 'finish', reason, details },
  ];
}

export function partsOf({ content }: Message): ContentPart[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function textOf(message: Message): string {
  return partsOf(message)
    .map((part) => (part.type === 'text' ? part.text : ''))
    .join('');
}

/** `data` is the base64 of a data URL. */
export function fileOf(part: Exclude<ContentPart, { type: 'text' }>): {
  url: string;
  mediaType: string;
  data?: string;
  filename?: string;
} {
  const url = part.type === 'file' ? part.file.file_data : part.image_url.url;
  const [prefix, mediaType = 'image/*'] = /^data:([^;,]+);base64,/.exec(url) ?? [];
  return {
    url,
    mediaType,
    ...(prefix && { data: url.slice(prefix.length) }),
    ...(part.type === 'file' && { filename: part.file.filename }),
  };
}

/** Not `for await`, which Safari's streams lack. */
export async function* itemsOf<Item>(stream: ReadableStream<Item>): AsyncGenerator<Item> {
  const reader = stream.getReader();
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) yield step.value;
  } finally {
    reader.cancel().catch(() => undefined);
  }
}

/** Numbers a reply's calls, and passes on only what is new of each. */
export class Calls {
  readonly #open = new Map<string, { index: number; input: string }>();
  #count = 0;

  has(id: string): boolean {
    return this.#open.has(id);
  }

  /** `name` is for the first piece. */
  piece(id: string, input: string, name?: string, metadata?: object): ModelEvent {
    const known = this.#open.get(id);
    const call = known ?? { index: this.#count++, input: '' };
    call.input += input;
    this.#open.set(id, call);
    return {
      type: 'tool_call_delta',
      index: call.index,
      ...(!known && { id, name }),
      arguments: input,
      ...(metadata && { extra_content: metadata }),
    };
  }

  /** `input` is all of it again. */
  end(id: string, input: string, name: string, metadata?: object): ModelEvent {
    const streamed = this.#open.get(id)?.input ?? '';
    const event = this.piece(id, input.startsWith(streamed) ? input.slice(streamed.length) : '', name, metadata);
    this.#open.delete(id);
    return event;
  }
}
