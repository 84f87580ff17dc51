import { TransportCore } from '#wasm';
import { ensureStarted } from '../core/wasm.js';
import type { AI, CompletionsClient } from '../types/provider.js';
import type { OpenAICompatibleOptions, Transport } from '../types/transport.js';
import { type Fetch, withinOrigin } from './redirects.js';

/**
 * What the option `fetch` is. A client's takes the request's body and a signal, and gives a `Response` or an iterable
 * of chunks. A verbatim client gets the options and the order of roles as they are. The last two are an `Adapter` of
 * port.ts, and an agent is a back end with a model and tools of its own.
 */
type Way = 'fetch' | 'client' | 'verbatim' | 'adapter' | 'agent';

type Options = Omit<OpenAICompatibleOptions, 'fetch'> & { fetch?: (...request: never[]) => unknown };

/**
 * What the core needs to use one of our transports directly.
 * @internal
 */
export interface OwnTransport {
  core: TransportCore;
  options: Options;
  /** As it was made. */
  fetchRequest: unknown;
}

const made = new WeakMap<object, OwnTransport>();
const ofClients = new WeakMap<object, Transport>();

/** @internal */
export function makeTransport(given: Options, way: Way): Transport {
  ensureStarted();
  // In a closure and not a property, so that logging the transport cannot show the key.
  const options = { ...given, baseURL: (given?.baseURL as URL | undefined)?.href ?? given?.baseURL };
  const core = new TransportCore(options, way);
  if (way === 'fetch') options.fetch = withinOrigin((given.fetch ?? undefined) as Fetch | undefined);
  const transport: Transport = {
    fetchRequest: async (request) => core.request(options, request, false),
    streamRequest: async (request) => core.request(options, request, true),
  };
  made.set(transport.streamRequest, { core, options, fetchRequest: transport.fetchRequest });
  return transport;
}

/** An `ai` transport for any server with OpenAI's chat API. */
export function openAICompatible(options: OpenAICompatibleOptions): Transport {
  return makeTransport(options, 'fetch');
}

/** The client's own error would not say why the redirect was not followed. */
function asRedirect(error: unknown): object {
  const { status = 0, headers } = Object(error) as Partial<Response>;
  if (status < 300 || status > 308) throw error;
  return { status, headers };
}

/** @internal */
export function fromClient(client: CompletionsClient, way: 'client' | 'verbatim'): Transport {
  const { baseURL = 'client', apiKey } = client as { baseURL?: string; apiKey?: unknown };
  async function connect(body: never, signal: AbortSignal): Promise<unknown> {
    const options = way === 'client' ? { signal, fetchOptions: { redirect: 'manual' } } : { signal };
    const pending = client.chat.completions.create(body, options as never) as { asResponse?(): Promise<Response> };
    // The `openai` client hides the end marker, and with it whether a reply is whole.
    if (pending.asResponse) return pending.asResponse().catch(asRedirect);
    // WebLLM takes no signal.
    if (client.interruptGenerate) signal.addEventListener('abort', () => client.interruptGenerate?.());
    const reply: object = await pending;
    return Symbol.asyncIterator in reply || Symbol.iterator in reply ? reply : [reply];
  }
  // The address only tells servers apart, and the key is only there to be hidden in errors.
  return makeTransport(
    {
      baseURL: baseURL.replace(/\/\/[^/]*@/, '//'),
      apiKey: typeof apiKey === 'string' ? apiKey : null,
      maxRetries: 0,
      fetch: connect,
    },
    way,
  );
}

/**
 * Undefined for the app's own provider, which includes a transport of ours with a method replaced.
 * @internal
 */
export function ownTransport(ai: Partial<AI> | CompletionsClient | null | undefined): OwnTransport | undefined {
  if (ai && !('fetchRequest' in ai) && 'chat' in ai) {
    if (!ofClients.has(ai)) ofClients.set(ai, fromClient(ai, 'client'));
    return ownTransport(ofClients.get(ai));
  }
  const { streamRequest, fetchRequest } = (ai ?? {}) as Partial<AI>;
  const own = streamRequest && made.get(streamRequest);
  return own?.fetchRequest === fetchRequest ? own : undefined;
}
