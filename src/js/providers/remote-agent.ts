// What the adapters for remote agents share.
import type { Transport } from '../types/transport.js';
import { type AdapterOptions, type ModelEvent, type ModelRequest, fromAdapter } from './port.js';
import { type Fetch, withinOrigin } from './redirects.js';

export type Given<Value> = Value | (() => Value | PromiseLike<Value>);

export interface AgentOptions extends AdapterOptions {
  /** A function is asked before each request. */
  headers?: Given<Record<string, string>>;
  fetch?: (url: string, init: RequestInit) => PromiseLike<Response>;
}

export const resolved = async <Value extends object>(given: Given<Value> | undefined): Promise<Value | undefined> =>
  typeof given === 'function' ? given() : given;

export const randomId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** The app's own options, which go to the back end beside the messages. */
export function ownOptions({ options }: ModelRequest): object {
  return Object.fromEntries(Object.entries(options).filter(([key]) => key !== 'tools' && key !== 'threadId'));
}

/**
 * An `ai` from a protocol's client, which must make its request with the `fetch` that it is given. A back end may have
 * run its tools before it failed, so by default nothing is tried again.
 */
export function remoteAgent(
  address: string | URL,
  { maxRetries = 0, stallTimeout, fetch }: AgentOptions,
  run: (request: ModelRequest, fetch: Fetch) => AsyncIterable<ModelEvent>,
): Transport {
  const settings = { baseURL: String(address), maxRetries, stallTimeout };
  return fromAdapter(settings, 'agent', async function* (request, signal) {
    // The clients' own errors have lost the address, and headers such as Retry-After.
    const untold: ModelEvent[] = [];
    async function watched(url: string, init: RequestInit): Promise<Response> {
      untold.push({ type: 'request', url, headers: { ...(init.headers as Record<string, string>) } });
      const response = await withinOrigin(fetch)(url, { ...init, signal });
      if (response.ok) return response;
      const { status, headers } = response;
      untold.push({ type: 'error', status, headers: Object.fromEntries(headers), body: await response.text() });
      throw new Error(`the back end answered with the status ${status}`);
    }
    try {
      for await (const event of run(request, watched)) {
        if (untold.length > 0) yield* untold.splice(0);
        yield event;
      }
    } finally {
      if (!signal.aborted) yield* untold;
    }
  });
}

/** A tool's result is text on the way, whatever it was. Unless told, only an object or a list is taken for JSON. */
export function jsonOrText(text: string, isJson = /^[[{]/.test(text)): unknown {
  try {
    return isJson ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}

/** Texts are compared without their spaces, since the gaps between an agent's messages are ours. */
export const squeezed = (text: string): string => text.replace(/\s/g, '');
