import { TransportCore } from '#wasm';
import type { OpenAICompatibleOptions, Transport } from './types/transport.js';
import { ensureStarted } from './wasm.js';

/** An `ai` transport for any server with OpenAI's chat API. */
export function openAICompatible(options: OpenAICompatibleOptions): Transport {
  ensureStarted();
  // In a closure and not a property, so that logging the transport cannot show the key.
  const held = { ...options };
  const core = new TransportCore(held);
  return {
    fetchRequest: async (request) => core.request(held, request, false),
    streamRequest: async (request) => core.request(held, request, true),
  };
}
