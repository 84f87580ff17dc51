// What the AI SDK's two streams, a language model's and a back end's, have in common.
import type { APICallError } from '@ai-sdk/provider';
import type { ModelEvent } from '../port.js';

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
  const status = statusCode && statusCode >= 300 ? statusCode : name === 'AI_LoadAPIKeyError' ? 401 : usual;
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
