// A back end that speaks the AI SDK's UI message stream.
import type { DefaultChatTransport, UIMessage, UIMessageChunk } from 'ai';
import { decidedIn, recalled } from '../../adapters/agent-history.js';
import type { Transport } from '../../types/transport.js';
import { type ModelEvent, type ModelRequest, alive, itemsOf } from '../port.js';
import { type AgentOptions, type Given, ownOptions, randomId, remoteAgent, resolved } from '../remote-agent.js';
import { failure } from './parts.js';
import { ReplayCheck } from './replay.js';
import { StreamEnd } from './stream-end.js';
import { uiMessages, withoutSystemRole } from './ui-messages.js';
import { UIReply } from './ui-reply.js';

/** A request as it is about to be made. */
export interface UIRequest {
  api: string;
  id: string;
  body: Record<string, unknown> | undefined;
  headers: HeadersInit | undefined;
  credentials: RequestCredentials | undefined;
}

export interface UIMessagesRequest extends UIRequest {
  messages: { id: string; role: 'system' | 'user' | 'assistant'; parts: { type: string }[] }[];
  trigger: 'submit-message' | 'regenerate-message';
  /** The id of the message that is regenerated, edited or continued. */
  messageId: string | undefined;
}

/** What is to be different of a request. */
export interface UIRequestChanges {
  api?: string;
  headers?: HeadersInit;
  credentials?: RequestCredentials;
}

type Awaitable<Value> = Value | PromiseLike<Value>;

export interface UIMessageStreamOptions extends AgentOptions {
  /** By default `/api/chat`. */
  api?: string;
  /** The chat's id at the back end. By default it is a random one, which a service stores with its chat. */
  id?: string;
  /** More fields for each request. A send's `request` is laid over them. */
  body?: Given<object>;
  credentials?: RequestCredentials;
  /** Gives the whole body, as the SDK's `prepareSendMessagesRequest` does. */
  prepareRequest?(request: UIMessagesRequest): Awaitable<UIRequestChanges & { body: object }>;
  /** Changes where `resume()` asks, as the SDK's `prepareReconnectToStreamRequest` does. */
  prepareReconnect?(request: UIRequest): Awaitable<UIRequestChanges>;
  /** Sends the system prompt and a summary with the role `system`, for a route that has `allowSystemInMessages`. */
  systemMessages?: boolean;
}

/** On first use, and with a `catch`, so that bundlers let an app that only uses `fromLanguageModel` do without it. */
async function loadTransport(): Promise<typeof DefaultChatTransport> {
  try {
    const { DefaultChatTransport } = await import('ai');
    return DefaultChatTransport;
  } catch (cause) {
    throw new Error('uiMessageStream needs the package "ai". Install it', { cause });
  }
}

/** What `useChat` would send for the same request. */
function triggerOf(
  { purpose, replaces }: ModelRequest,
  last: UIMessage | undefined,
): Pick<UIMessagesRequest, 'trigger' | 'messageId'> {
  if (last?.role === 'assistant') return { trigger: 'submit-message', messageId: last.id };
  if (purpose === 'regenerate') return { trigger: 'regenerate-message', messageId: replaces ?? last?.id };
  return { trigger: 'submit-message', messageId: replaces };
}

async function* eventsOf(
  stream: ReadableStream<UIMessageChunk>,
  end: StreamEnd,
  request: ModelRequest,
): AsyncGenerator<ModelEvent> {
  const reply = new UIReply(decidedIn(request.messages));
  for await (const chunk of itemsOf(stream)) {
    end.see(chunk);
    for (const event of alive(reply.take(chunk))) yield event;
  }
  if (end.isWhole) yield* reply.finish();
}

/** Yields nothing if the chat has the response already. */
async function* resumedEventsOf(
  stream: ReadableStream<UIMessageChunk>,
  end: StreamEnd,
  { messages }: ModelRequest,
): AsyncGenerator<ModelEvent> {
  const [reply, check] = [new UIReply(decidedIn(messages)), new ReplayCheck(messages)];
  let hasBegun = false;
  function* read(chunks: UIMessageChunk[]): Generator<ModelEvent> {
    // Only a part of the reply would be stored as the whole of it.
    if (!hasBegun && /-(delta|end)$/.test(chunks[0]?.type ?? ''))
      yield failure('the back end resumes the reply in its middle. It must send the stream again from its start');
    if (!hasBegun) yield { type: 'resumed' };
    hasBegun = true;
    yield* alive(chunks.flatMap((chunk) => reply.take(chunk)));
  }
  for await (const chunk of itemsOf(stream)) {
    end.see(chunk);
    const chunks = check.take(chunk);
    if (check.verdict === 'old') return;
    if (chunks.length > 0) yield* read(chunks);
  }
  const rest = end.isWhole ? check.end() : [];
  if (check.verdict === 'old') return;
  yield* read(rest);
  if (end.isWhole) yield* reply.finish();
}

/** An `ai` for a back end that speaks the AI SDK's UI message stream. It needs the package `ai`. */
export function uiMessageStream(options: UIMessageStreamOptions = {}): Transport {
  const { api = '/api/chat', credentials, prepareRequest, prepareReconnect } = options;
  return remoteAgent(api, options, async function* (request, fetch) {
    const { threadId, tools = [] } = request.options;
    const end = new StreamEnd();
    class Watched extends (await loadTransport())<UIMessage> {
      protected override processResponseStream(bytes: ReadableStream<Uint8Array>): ReadableStream<UIMessageChunk> {
        return super.processResponseStream(end.watch(bytes));
      }
    }
    const transport = new Watched({
      api,
      credentials,
      fetch: fetch as never,
      headers: await resolved(options.headers),
      prepareSendMessagesRequest: prepareRequest,
      prepareReconnectToStreamRequest: prepareReconnect,
    });
    // In the form that assistant-ui's `frontendTools` reads.
    const offered = Object.fromEntries(
      tools.flatMap(({ function: own }) => (own ? [[own.name, { ...own, name: undefined }]] : [])),
    );
    const given: { id?: string } = { ...(await resolved(options.body)) };
    const body = { ...(tools.length > 0 && { tools: offered }), ...given, ...ownOptions(request) };
    // A route that keeps the chat would add a request for a summary to it.
    const chatId = (request.purpose === 'aside' ? undefined : (options.id ?? given.id ?? threadId)) ?? randomId();
    const history = uiMessages(recalled(request.messages, chatId));
    const messages = options.systemMessages ? history : withoutSystemRole(history);
    try {
      const stream = await (request.purpose === 'resume'
        ? transport.reconnectToStream({ chatId, body })
        : transport.sendMessages({
            ...triggerOf(request, messages.at(-1)),
            chatId,
            messages,
            body,
            abortSignal: undefined,
          }));
      if (stream) yield* (request.purpose === 'resume' ? resumedEventsOf : eventsOf)(stream, end, request);
    } catch (error) {
      yield failure(error);
    }
  });
}
