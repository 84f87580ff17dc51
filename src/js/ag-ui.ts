import { type AGUIEvent, EventType, HttpAgent, type Message as AgentMessage, type RunAgentInput, type RunFinishedEvent, transformChunks, verifyEvents } from '@ag-ui/client';
import { Calls, type Message, type ModelEvent, ending, fileOf, fromEvents, itemsOf, textOf } from './providers/events.js';
import { type AgentOptions, agentSettings, jsonOrText, ownOptions, randomId, resolved } from './providers/remote-agent.js';
import type { Transport } from './types/transport.js';

export interface AgUIOptions extends AgentOptions {
  url: string | URL;
}

/** An id is the one that the agent gave, or else a place in the thread. */
function agentMessage(message: Message, place: string): AgentMessage {
  const [{ role, content }, id, text] = [message, (message.extra_content?.agUI?.id as string | undefined) ?? place, textOf(message)];
  if (role === 'tool') return { id, role, content: text, toolCallId: message.tool_call_id ?? '' };
  if (role === 'assistant') return { id, role, content: text, toolCalls: message.tool_calls?.map((call) => ({ id: call.id, type: 'function', function: call.function })) };
  if (role !== 'user' || typeof content === 'string') return { id, role, content: text };
  const parts = content.map((part) => {
    if (part.type === 'text') return part;
    const { url, data, mediaType: mimeType, filename } = fileOf(part);
    const source = data === undefined ? ({ type: 'url', value: url } as const) : ({ type: 'data', value: data, mimeType } as const);
    return part.type === 'file' ? ({ type: 'document', source, metadata: { filename } } as const) : ({ type: 'image', source } as const);
  });
  return { id, role, content: parts };
}

const failure = (message: string, code?: string): ModelEvent => ({ type: 'error', body: JSON.stringify({ error: { message, code } }) });

function finish({ outcome, usage = [] }: RunFinishedEvent, id: string | undefined): ModelEvent[] {
  if (outcome?.type === 'interrupt') return [failure('the agent paused for an answer of its own. Leave that tool to the client instead')];
  const sum = (key: 'inputTokens' | 'outputTokens' | 'cachedInputTokens' | 'reasoningTokens'): number | undefined =>
    usage.some((one) => one[key] !== undefined) ? usage.reduce((all, one) => all + (one[key] ?? 0), 0) : undefined;
  const counts = { input: sum('inputTokens'), output: sum('outputTokens'), cached: sum('cachedInputTokens'), reasoning: sum('reasoningTokens') };
  // With no finish, a run that the server cancelled counts as cut.
  return outcome?.type === 'cancelled' ? [] : ending('stop', counts, { model: usage.at(-1)?.model }, id ? { extra_content: { agUI: { id } } } : {});
}

async function* runEvents(events: ReadableStream<() => AGUIEvent>): AsyncGenerator<ModelEvent> {
  const calls = new Calls();
  /** Of the text since the last result. */
  let id: string | undefined;
  for await (const next of itemsOf(events)) {
    const event = next();
    // What a subagent says and calls is for its parent to pass on.
    if ('subagentRunId' in event && event.subagentRunId) yield { type: 'ping' };
    else if (event.type === EventType.TEXT_MESSAGE_START) {
      yield id ? { type: 'content', text: '\n\n' } : { type: 'ping' };
      id = event.messageId;
    } else if (event.type === EventType.TOOL_CALL_RESULT) {
      const { content } = event;
      id = undefined;
      yield { type: 'tool_result', id: event.toolCallId, output: typeof content === 'string' ? jsonOrText(content) : content };
    } else if (event.type === EventType.RUN_FINISHED) yield* finish(event, id);
    else yield eventOf(event, calls);
  }
}

function eventOf(event: AGUIEvent, calls: Calls): ModelEvent {
  switch (event.type) {
    case EventType.TEXT_MESSAGE_CONTENT:
      return { type: 'content', text: event.delta };
    case EventType.REASONING_MESSAGE_CONTENT:
      return { type: 'reasoning', text: event.delta };
    case EventType.TOOL_CALL_START:
      return calls.piece(event.toolCallId, '', event.toolCallName);
    case EventType.TOOL_CALL_ARGS:
      return calls.piece(event.toolCallId, event.delta);
    case EventType.CUSTOM:
      return event.name === 'source' && event.value ? { type: 'source', source: event.value } : { type: 'data', part: { type: event.name, data: event.value } };
    case EventType.ACTIVITY_SNAPSHOT:
      return { type: 'data', part: { type: event.activityType, id: event.messageId, data: event.content } };
    case EventType.STATE_SNAPSHOT:
      return { type: 'data', part: { type: 'state', id: 'state', data: event.snapshot } };
    case EventType.STATE_DELTA:
      return { type: 'data', part: { type: 'state-delta', data: event.delta } };
    case EventType.ACTIVITY_DELTA:
      return { type: 'data', part: { type: `${event.activityType}-delta`, data: event.patch } };
    case EventType.RUN_ERROR:
      return failure(event.message, event.code);
    default:
      return { type: 'ping' };
  }
}

/** An `ai` for an agent that speaks AG-UI. */
export function agUI(options: AgUIOptions): Transport {
  const { url, fetch = (...request) => globalThis.fetch(...request) } = options;
  if (!url) throw new TypeError('agUI needs the url of the agent');
  return fromEvents(agentSettings(url, options), async function* (body, signal) {
    const { threadId = randomId(), messages, tools = [] } = body;
    const input: RunAgentInput = {
      threadId,
      runId: randomId(),
      messages: messages.map((message, at) => agentMessage(message, `${threadId}-${at}`)),
      tools: tools.map(({ function: { name, description = '', parameters } }) => ({ name, description, parameters })),
      context: [],
      state: {},
      forwardedProps: ownOptions(body),
    };
    let refusal: Response | undefined;
    async function post(address: string, init: RequestInit): Promise<Response> {
      const response = await fetch(address, { ...init, signal });
      // The package's own error has lost the headers, such as Retry-After.
      if (!response.ok) refusal = response.clone();
      return response;
    }
    const agent = new HttpAgent({ url: String(url), headers: await resolved(options.headers), fetch: post });
    let stop: () => void;
    // Each is wrapped, since a stream that fails drops what it has queued.
    const run = new ReadableStream<() => AGUIEvent>({
      start(stream) {
        const subscription = agent.run(input).pipe(transformChunks(), verifyEvents()).subscribe({
          next: (event) => stream.enqueue(() => event as AGUIEvent),
          error: (error: Error) =>
            stream.enqueue(() => {
              throw error;
            }),
          complete: () => stream.close(),
        });
        stop = () => subscription.unsubscribe();
      },
      cancel: () => stop(),
    });
    try {
      yield* runEvents(run);
    } catch (error) {
      if (!refusal) throw error;
      yield { type: 'error', status: refusal.status, headers: Object.fromEntries(refusal.headers), body: await refusal.text() };
    }
  });
}
