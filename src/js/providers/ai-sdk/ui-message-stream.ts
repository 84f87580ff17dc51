// A back end that speaks the AI SDK's UI message stream.
import type { DefaultChatTransport, UIMessage, UIMessageChunk } from 'ai';
import { NoteTaker, recalled } from '../../adapters/agent-history.js';
import type { Transport } from '../../types/transport.js';
import { Calls, type Counts, type ModelEvent, ending, fromEvents, itemsOf } from '../events.js';
import { type AgentOptions, agentSettings, ownOptions, randomId, resolved } from '../remote-agent.js';
import { Texts, failure, reasonOf } from './parts.js';
import { StreamEnd } from './stream-end.js';
import { uiMessages } from './ui-messages.js';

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

/** The protocol has no place for these but a message's metadata, where its own examples put them. */
function reportedIn({ model, usage, totalUsage }: Record<string, unknown>): [Counts, object] {
  const { inputTokens, outputTokens, inputTokenDetails, outputTokenDetails } = Object(totalUsage ?? usage);
  return [
    {
      input: inputTokens,
      output: outputTokens,
      cached: inputTokenDetails?.cacheReadTokens,
      reasoning: outputTokenDetails?.reasoningTokens,
    },
    { model },
  ];
}

async function* chunkEvents(
  chunks: ReadableStream<UIMessageChunk>,
  end: StreamEnd,
  note: NoteTaker,
): AsyncGenerator<ModelEvent> {
  let [texts, metadata, reason] = [new Texts(), {}, 'stop'];
  let id: string | undefined;
  // Two steps with no result between them are stored as one text, so they need a gap.
  let [hasText, gap] = [false, ''];
  const calls = new Calls();
  for await (const chunk of itemsOf(chunks)) {
    end.see(chunk);
    if ('dynamic' in chunk && chunk.dynamic) note.add(chunk.toolCallId, { dynamic: true });
    if ('providerExecuted' in chunk && chunk.providerExecuted && 'toolCallId' in chunk)
      note.add(chunk.toolCallId, { providerExecuted: true });
    if (chunk.type.startsWith('tool-output')) [hasText, gap] = [false, ''];
    if ('messageMetadata' in chunk && chunk.messageMetadata) {
      metadata = { ...metadata, ...chunk.messageMetadata };
      yield { type: 'data', part: { type: 'metadata', id: 'metadata', data: metadata } };
    }
    switch (chunk.type) {
      case 'start':
        id = chunk.messageId ?? id;
        yield { type: 'ping' };
        break;
      case 'start-step':
        [texts, gap] = [new Texts(), hasText ? '\n\n' : ''];
        break;
      case 'text-delta':
        yield texts.take({ ...chunk, delta: gap + chunk.delta });
        [hasText, gap] = [true, ''];
        break;
      case 'text-start':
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
        if ('errorText' in chunk)
          yield { type: 'tool_result', id: chunk.toolCallId, output: chunk.errorText, isError: true };
        break;
      case 'tool-output-available':
        yield chunk.preliminary
          ? { type: 'ping' }
          : { type: 'tool_result', id: chunk.toolCallId, output: chunk.output ?? null };
        break;
      case 'tool-output-error':
      case 'tool-output-denied':
        yield {
          type: 'tool_result',
          id: chunk.toolCallId,
          output: 'errorText' in chunk ? chunk.errorText : 'The back end denied this call.',
          isError: true,
        };
        break;
      case 'tool-approval-request':
        if (!chunk.isAutomatic)
          yield failure(
            'the back end asks for an approval of its own. Leave that tool to the client, and give it needsApproval there',
          );
        break;
      case 'source-url':
      case 'source-document':
        yield {
          type: 'source',
          source: JSON.parse(JSON.stringify({ ...chunk, type: undefined, providerMetadata: undefined })),
        };
        break;
      case 'file':
        yield { type: 'data', part: { type: 'file', data: { url: chunk.url, mediaType: chunk.mediaType } } };
        break;
      case 'error':
        yield failure(chunk.errorText);
        break;
      case 'finish':
        reason = chunk.finishReason ?? reason;
        yield reason === 'error' ? failure('the back end gave up') : { type: 'ping' };
        break;
      default:
        yield 'data' in chunk && !chunk.transient
          ? { type: 'data', part: { type: chunk.type, ...(chunk.id && { id: chunk.id }), data: chunk.data } }
          : { type: 'ping' };
    }
  }
  // With no finish, the reply counts as cut.
  if (end.isWhole)
    yield* ending(reasonOf(reason), ...reportedIn(metadata), {
      ...texts.extras(),
      extra_content: note.written({ id }),
    });
}

/** An `ai` for a back end that speaks the AI SDK's UI message stream. It needs the package `ai`. */
export function uiMessageStream(options: UIMessageStreamOptions = {}): Transport {
  const { api = '/api/chat', credentials, fetch } = options;
  return fromEvents(agentSettings(api, options), async function* (body, abortSignal) {
    const { threadId: chatId = randomId(), messages, tools = [] } = body;
    const [end, history] = [new StreamEnd(), recalled(messages, chatId)];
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
    });
    // In the form that assistant-ui's `frontendTools` reads.
    const offered = Object.fromEntries(tools.map(({ function: { name, ...tool } }) => [name, tool]));
    const fields = {
      ...(tools.length > 0 && { tools: offered }),
      ...(await resolved(options.body)),
      ...ownOptions(body),
    };
    try {
      const chunks = await transport.sendMessages({
        trigger: 'submit-message',
        chatId,
        messageId: undefined,
        messages: uiMessages(history),
        abortSignal,
        body: fields,
      });
      const note = new NoteTaker(history);
      for await (const event of chunkEvents(chunks, end, note)) yield note.see(event);
    } catch (error) {
      yield failure(error);
    }
  });
}
