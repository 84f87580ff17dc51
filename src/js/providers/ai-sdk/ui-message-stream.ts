// A back end that speaks the AI SDK's UI message stream.
import type { DefaultChatTransport, UIMessage, UIMessageChunk } from 'ai';
import type { Transport } from '../../types/transport.js';
import { Calls, type Counts, type Message, type ModelEvent, ending, fileOf, fromEvents, itemsOf, partsOf, textOf } from '../events.js';
import { type AgentOptions, agentSettings, jsonOrText, ownOptions, randomId, resolved } from '../remote-agent.js';
import { Texts, failure, reasonOf } from './parts.js';

export interface UIMessageStreamOptions extends AgentOptions {
  /** By default `/api/chat`. */
  api?: string;
  /** More fields for each request. A send's `request` is laid over them. */
  body?: object | (() => object | PromiseLike<object>);
  credentials?: RequestCredentials;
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

type UIPart = UIMessage['parts'][number];

function stepOf(message: Message, results: Map<string | undefined, string>): UIPart[] {
  const text = textOf(message);
  const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: input }, extra_content }) => ({
    type: `tool-${name}`,
    toolCallId: id,
    state: 'output-available',
    input: JSON.parse(input),
    output: jsonOrText(results.get(id) ?? ''),
    callProviderMetadata: extra_content,
  }));
  return [
    { type: 'step-start' },
    ...(message.reasoning_details ?? []).map(({ text, metadata }) => ({ type: 'reasoning', text, providerMetadata: metadata })),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls,
  ] as UIPart[];
}

/** All the steps of an answer are one message. An id is a place in the thread. */
function uiMessages(messages: Message[], thread: string): UIMessage[] {
  const results = new Map(messages.map((message) => [message.tool_call_id, textOf(message)]));
  const all: UIMessage[] = [];
  for (const message of messages.filter(({ role }) => role !== 'tool')) {
    const role = message.role === 'user' || message.role === 'assistant' ? message.role : 'system';
    const parts = role === 'assistant' ? stepOf(message, results) : partsOf(message).map((part): UIPart => (part.type === 'text' ? part : ({ type: 'file', ...fileOf(part), data: undefined } as UIPart)));
    const last = all.at(-1);
    if (role === 'assistant' && last?.role === role) last.parts.push(...parts);
    else all.push({ id: `${thread}-${all.length}`, role, parts });
  }
  return all;
}

/** The protocol has no place for these but a message's metadata, where its own examples put them. */
function reportedIn({ model, usage, totalUsage }: Record<string, unknown>): [Counts, object] {
  const { inputTokens, outputTokens, inputTokenDetails, outputTokenDetails } = Object(totalUsage ?? usage);
  return [{ input: inputTokens, output: outputTokens, cached: inputTokenDetails?.cacheReadTokens, reasoning: outputTokenDetails?.reasoningTokens }, { model }];
}

async function* chunkEvents(chunks: ReadableStream<UIMessageChunk>): AsyncGenerator<ModelEvent> {
  let [texts, metadata] = [new Texts(), {}];
  const calls = new Calls();
  for await (const chunk of itemsOf(chunks)) {
    if ('messageMetadata' in chunk && chunk.messageMetadata) {
      metadata = { ...metadata, ...chunk.messageMetadata };
      yield { type: 'data', part: { type: 'metadata', id: 'metadata', data: metadata } };
    }
    switch (chunk.type) {
      case 'start-step':
        texts = new Texts();
        break;
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        yield texts.take(chunk);
        break;
      case 'tool-input-start':
        yield calls.piece(chunk.toolCallId, '', chunk.toolName, chunk.providerMetadata);
        break;
      case 'tool-input-delta':
        yield calls.piece(chunk.toolCallId, chunk.inputTextDelta);
        break;
      case 'tool-input-available':
      case 'tool-input-error':
        yield calls.end(chunk.toolCallId, JSON.stringify(chunk.input ?? {}), chunk.toolName, chunk.providerMetadata);
        if ('errorText' in chunk) yield { type: 'tool_result', id: chunk.toolCallId, output: chunk.errorText, isError: true };
        break;
      case 'tool-output-available':
        yield chunk.preliminary ? { type: 'ping' } : { type: 'tool_result', id: chunk.toolCallId, output: chunk.output ?? null };
        break;
      case 'tool-output-error':
      case 'tool-output-denied':
        yield { type: 'tool_result', id: chunk.toolCallId, output: 'errorText' in chunk ? chunk.errorText : 'The back end denied this call.', isError: true };
        break;
      case 'tool-approval-request':
        if (!chunk.isAutomatic) yield failure('the back end asks for an approval of its own. Leave that tool to the client, and give it needsApproval there');
        break;
      case 'source-url':
      case 'source-document':
        yield { type: 'source', source: JSON.parse(JSON.stringify({ ...chunk, type: undefined, providerMetadata: undefined })) };
        break;
      case 'file':
        yield { type: 'data', part: { type: 'file', data: { url: chunk.url, mediaType: chunk.mediaType } } };
        break;
      case 'error':
        yield failure(chunk.errorText);
        break;
      case 'finish':
        yield* chunk.finishReason === 'error' ? [failure('the back end gave up')] : ending(reasonOf(chunk.finishReason ?? 'stop'), ...reportedIn(metadata), texts.extras());
        break;
      default:
        yield 'data' in chunk && !chunk.transient ? { type: 'data', part: { type: chunk.type, ...(chunk.id && { id: chunk.id }), data: chunk.data } } : { type: 'ping' };
    }
  }
}

/** An `ai` for a back end that speaks the AI SDK's UI message stream. It needs the package `ai`. */
export function uiMessageStream(options: UIMessageStreamOptions = {}): Transport {
  const { api = '/api/chat', credentials, fetch } = options;
  return fromEvents(agentSettings(api, options), async function* (body, abortSignal) {
    const { threadId: chatId = randomId(), messages, tools = [] } = body;
    const transport = new (await loadTransport())({ api, credentials, fetch: fetch as never, headers: await resolved(options.headers) });
    // In the form that assistant-ui's `frontendTools` reads.
    const offered = Object.fromEntries(tools.map(({ function: { name, ...tool } }) => [name, tool]));
    const fields = { ...(tools.length > 0 && { tools: offered }), ...(await resolved(options.body)), ...ownOptions(body) };
    try {
      yield* chunkEvents(await transport.sendMessages({ trigger: 'submit-message', chatId, messageId: undefined, messages: uiMessages(messages, chatId), abortSignal, body: fields }));
    } catch (error) {
      yield failure(error);
    }
  });
}
