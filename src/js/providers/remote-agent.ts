// What the adapters for remote agents share.
import type { AdapterOptions, Body } from './events.js';

type Given<Value> = Value | (() => Value | PromiseLike<Value>);

export interface AgentOptions extends AdapterOptions {
  /** A function is asked before each request. */
  headers?: Given<Record<string, string>>;
  fetch?: (url: string, init: RequestInit) => PromiseLike<Response>;
}

export const resolved = async <Value extends object>(given: Given<Value> | undefined): Promise<Value | undefined> =>
  typeof given === 'function' ? given() : given;

export const randomId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** The app's own options, which go to the back end beside the messages. */
export function ownOptions(body: Body): object {
  const ours = ['messages', 'tools', 'threadId', 'stream', 'stream_options'];
  return Object.fromEntries(Object.entries(body).filter(([key]) => !ours.includes(key)));
}

/** A back end may have run its tools before it failed, so by default nothing is tried again. */
export function agentSettings(
  address: string | URL,
  { maxRetries = 0, stallTimeout }: AdapterOptions,
): AdapterOptions & { baseURL: string; isAgent: true } {
  return { baseURL: String(address), maxRetries, stallTimeout, isAgent: true };
}

/** A tool's result is text on the way, whatever it was. Unless told, only an object or a list is taken for JSON. */
export function jsonOrText(text: string, isJson = /^[[{]/.test(text)): unknown {
  try {
    return isJson ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
