// What the AI SDK's two streams, a language model's and a back end's, have in common.
import type { APICallError } from '@ai-sdk/provider';
import type { Metadata, ModelEvent } from '../events.js';

const REASONS: Record<string, string> = { 'tool-calls': 'tool_calls', 'content-filter': 'content_filter' };

export const reasonOf = (reason: string): string => REASONS[reason] ?? reason;

/** `usual` is the status of an error that has none. */
export function failure(error: unknown, usual?: number): ModelEvent {
  const { name, message, statusCode, responseBody, responseHeaders } = Object(error) as Partial<APICallError>;
  // The request never reached a server. In a browser, the SDK passes on fetch's own error.
  const isOffline =
    name === 'AI_APICallError'
      ? !statusCode
      : name === 'TypeError' && /fetch|network|load failed|terminated/i.test(message ?? '');
  if (isOffline) throw error;
  const status = statusCode && statusCode >= 400 ? statusCode : name === 'AI_LoadAPIKeyError' ? 401 : usual;
  return {
    type: 'error',
    status,
    headers: responseHeaders,
    body:
      responseBody ||
      JSON.stringify({
        error: error instanceof Error || error instanceof DOMException ? { message } : (error ?? 'the model failed'),
      }),
  };
}

interface TextPart {
  type: string;
  id: string;
  delta?: string;
  providerMetadata?: object | undefined;
}

interface Block {
  type: 'reasoning.text';
  text: string;
  metadata?: Metadata;
}

/** Passes on text and reasoning, and keeps the signatures that the provider may want back. */
export class Texts {
  readonly #blocks: Block[] = [];
  readonly #open = new Map<string, Block>();
  #ofText: object | undefined;

  take({ type, id, delta: text = '', providerMetadata }: TextPart): ModelEvent {
    if (type.startsWith('text')) {
      this.#ofText = providerMetadata ?? this.#ofText;
      return text ? { type: 'content', text } : { type: 'ping' };
    }
    const block = this.#open.get(id) ?? { type: 'reasoning.text', text: '' };
    if (!this.#open.has(id)) this.#blocks.push(block);
    block.text += text;
    for (const [provider, fields] of Object.entries(providerMetadata ?? {}))
      block.metadata = { ...block.metadata, [provider]: { ...block.metadata?.[provider], ...fields } };
    if (type === 'reasoning-end') this.#open.delete(id);
    else this.#open.set(id, block);
    return text ? { type: 'reasoning', text } : { type: 'ping' };
  }

  extras(): object {
    return { reasoning_details: this.#blocks.length > 0 ? this.#blocks : undefined, extra_content: this.#ofText };
  }
}
