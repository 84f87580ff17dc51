import { TransportCore } from '#wasm';
import type { AI } from '../types/provider.js';
import type { OpenAICompatibleOptions, Transport } from '../types/transport.js';
import { ensureStarted } from '../core/wasm.js';

interface OwnTransport {
  core: TransportCore;
  options: OpenAICompatibleOptions;
  /** As it was made. */
  fetchRequest: unknown;
}

const made = new WeakMap<object, OwnTransport>();

/**
 * What the core needs to use one of our transports directly, unless one of its methods was replaced.
 * @internal
 */
export function ownTransport(ai?: Partial<AI>): OwnTransport | undefined {
  const own = ai?.streamRequest && made.get(ai.streamRequest);
  return own?.fetchRequest === ai?.fetchRequest ? own : undefined;
}

/** An `ai` transport for any server with OpenAI's chat API. */
export function openAICompatible(options: OpenAICompatibleOptions): Transport {
  ensureStarted();
  // In a closure and not a property, so that logging the transport cannot show the key.
  const held = { ...options };
  const core = new TransportCore(held);
  const transport: Transport = {
    fetchRequest: async (request) => core.request(held, request, false),
    streamRequest: async (request) => core.request(held, request, true),
  };
  made.set(transport.streamRequest, { core, options: held, fetchRequest: transport.fetchRequest });
  return transport;
}
