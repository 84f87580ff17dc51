// A language model's stream and errors as an OpenAI server would send them.

import type { APICallError, LanguageModelV4StreamPart, SharedV4ProviderMetadata } from '@ai-sdk/provider';

export type Part = LanguageModelV4StreamPart;
type Finish = Extract<Part, { type: 'finish' }>;

const REASONS: Record<string, string> = { 'tool-calls': 'tool_calls', 'content-filter': 'content_filter' };

const event = (chunk: object): string => `data: ${JSON.stringify(chunk)}\n\n`;
const delta = (fields: object): string => event({ choices: [{ index: 0, delta: fields }] });

function errorOf(error: unknown): unknown {
  return error instanceof Error ? { message: error.message, status: (error as APICallError).statusCode } : error;
}

export function asFailedResponse(error: unknown): Response {
  const { name, message = '', statusCode, responseBody, responseHeaders } = Object(error) as Partial<APICallError>;
  // The request never reached a server. In a browser, the SDK passes on fetch's own error.
  const isOffline = name === 'AI_APICallError' ? !statusCode : name === 'TypeError' && /fetch|network|load failed/i.test(message);
  if (isOffline) throw error;
  const status = statusCode && statusCode >= 400 ? statusCode : name === 'AI_LoadAPIKeyError' ? 401 : 400;
  return new Response(responseBody || JSON.stringify({ error: errorOf(error) }), { status, headers: responseHeaders });
}

export function asEventStream(parts: ReadableStream<Part>, model: { provider: string; modelId: string }): ReadableStream<Uint8Array> {
  const translator = new Translator();
  const encoder = new TextEncoder();
  return parts.pipeThrough(
    new TransformStream<Part, Uint8Array>({
      start: (stream) => stream.enqueue(encoder.encode(event({ provider: model.provider, model: model.modelId, choices: [] }))),
      // Any part shows that the model is alive.
      transform: (part, stream) => stream.enqueue(encoder.encode(translator.translate(part) ?? ':\n')),
    }),
  );
}

class Translator {
  /** By the id of their parts: each call's place and what it has streamed, and each reasoning block's place. */
  readonly #calls = new Map<string, { index: number; input: string }>();
  readonly #blocks = new Map<string, { index: number; metadata: SharedV4ProviderMetadata }>();
  #callCount = 0;
  #blockCount = 0;

  translate(part: Part): string | undefined {
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        return delta({ content: 'delta' in part ? part.delta : '', extra_content: part.providerMetadata });
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.#reasoning(part.id, 'delta' in part ? part.delta : '', part.providerMetadata, part.type === 'reasoning-end');
      case 'tool-input-start':
        // A tool that the provider runs itself is not ours to run.
        return part.providerExecuted ? undefined : this.#call(part.id, '', { id: part.id, name: part.toolName, metadata: part.providerMetadata });
      case 'tool-input-delta':
        return this.#calls.has(part.id) ? this.#call(part.id, part.delta) : undefined;
      case 'tool-call':
        return part.providerExecuted ? undefined : this.#endCall(part);
      case 'response-metadata':
        return event({ id: part.id, model: part.modelId, choices: [] });
      case 'finish':
        return finish(part);
      case 'error':
        return event({ error: errorOf(part.error) ?? 'the model failed' });
      default:
        return undefined;
    }
  }

  #reasoning(id: string, text: string, more: SharedV4ProviderMetadata = {}, isLast: boolean): string {
    const block = this.#blocks.get(id) ?? { index: this.#blockCount++, metadata: {} };
    for (const [provider, fields] of Object.entries(more)) block.metadata[provider] = { ...block.metadata[provider], ...fields };
    if (isLast) this.#blocks.delete(id);
    else this.#blocks.set(id, block);
    const metadata = Object.keys(more).length > 0 ? block.metadata : undefined;
    return delta({ reasoning_details: [{ type: 'reasoning.text', index: block.index, text, metadata }] });
  }

  #call(key: string, input: string, { id, name, metadata }: { id?: string; name?: string; metadata?: object | undefined } = {}): string {
    const call = this.#calls.get(key) ?? { index: this.#callCount++, input: '' };
    call.input += input;
    this.#calls.set(key, call);
    return delta({ tool_calls: [{ index: call.index, id, function: { name, arguments: input }, extra_content: metadata }] });
  }

  /** It repeats the whole input, of which only what was not streamed is new. */
  #endCall({ toolCallId: id, toolName: name, input, providerMetadata: metadata }: Extract<Part, { type: 'tool-call' }>): string {
    const streamed = this.#calls.get(id)?.input;
    const rest = input.startsWith(streamed ?? '') ? input.slice(streamed?.length ?? 0) : '';
    const chunk = this.#call(id, rest, streamed === undefined ? { id, name, metadata } : { metadata });
    this.#calls.delete(id);
    return chunk;
  }
}

/** Specification 2 has plain values where the later ones have objects. */
function finish({ finishReason, usage, providerMetadata }: Finish): string | undefined {
  const { unified, raw } = typeof finishReason === 'string' ? { unified: finishReason as string, raw: undefined } : finishReason;
  // Providers send this when their stream ends early.
  if (unified === 'interrupted' || unified === 'unknown' || (unified === 'other' && typeof finishReason !== 'string' && !raw)) return undefined;
  const [input, output] = [usage.inputTokens, usage.outputTokens].map((count) => (typeof count === 'object' ? count.total : count));
  const total = input === undefined || output === undefined ? undefined : input + output;
  return `${event({
    choices: [{ index: 0, finish_reason: REASONS[unified] ?? unified }],
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: total },
    providerMetadata,
  })}data: [DONE]\n\n`;
}
