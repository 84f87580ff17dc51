// A run's events as ours.
import { type AGUIEvent, EventType, type RunAgentInput, type RunFinishedEvent } from '@ag-ui/client';
import { type ModelEvent, ending } from '../../providers/events.js';
import { NoteTaker, type Recalled } from '../agent-history.js';
import { patched } from './patch.js';
import { Reply } from './reply.js';

const failure = (message: string, code?: string): ModelEvent => ({
  type: 'error',
  body: JSON.stringify({ error: { message, code } }),
});

export class Run {
  readonly #reply: Reply;
  readonly #note: NoteTaker;
  /** Undefined unless this run has set it. */
  #state: unknown;

  constructor(
    private readonly input: RunAgentInput,
    history: readonly Recalled[],
  ) {
    this.#reply = new Reply(input.messages);
    this.#note = new NoteTaker(history);
  }

  take(event: AGUIEvent): ModelEvent[] {
    // What a subagent says and calls is for its parent to pass on.
    const events = 'subagentRunId' in event && event.subagentRunId ? [] : this.#eventsOf(event);
    return events.length > 0 ? events.map((one) => this.#note.see(one)) : [{ type: 'ping' }];
  }

  #eventsOf(event: AGUIEvent): ModelEvent[] {
    switch (event.type) {
      case EventType.TEXT_MESSAGE_CONTENT:
        return this.#reply.text(event.messageId, event.delta);
      case EventType.REASONING_MESSAGE_CONTENT:
        return this.#reply.reasoning(event.delta);
      case EventType.TOOL_CALL_START:
        return this.#reply.call(event.toolCallId, event.toolCallName);
      case EventType.TOOL_CALL_ARGS:
        return this.#reply.input(event.toolCallId, event.delta);
      case EventType.TOOL_CALL_RESULT:
        return this.#reply.result(event.toolCallId, event.content);
      case EventType.MESSAGES_SNAPSHOT:
        return [...this.#reply.snapshot(event.messages)];
      case EventType.CUSTOM:
        return [
          event.name === 'source' && event.value
            ? { type: 'source', source: event.value }
            : { type: 'data', part: { type: event.name, data: event.value } },
        ];
      case EventType.ACTIVITY_SNAPSHOT:
        return [{ type: 'data', part: { type: event.activityType, id: event.messageId, data: event.content } }];
      case EventType.ACTIVITY_DELTA:
        return [{ type: 'data', part: { type: `${event.activityType}-delta`, data: event.patch } }];
      case EventType.STATE_SNAPSHOT:
        return this.#setState(event.snapshot);
      case EventType.STATE_DELTA:
        try {
          return this.#setState(patched(this.#state ?? this.input.state, event.delta));
        } catch {
          // The protocol's own client goes on with the old state too.
          return [{ type: 'data', part: { type: 'state-delta', data: event.delta } }];
        }
      case EventType.RUN_ERROR:
        return [failure(event.message, event.code)];
      case EventType.RUN_FINISHED:
        return this.#finish(event);
      default:
        return [];
    }
  }

  #setState(state: unknown): ModelEvent[] {
    this.#state = state;
    return [{ type: 'data', part: { type: 'state', id: 'state', data: state } }];
  }

  #finish({ outcome, usage = [] }: RunFinishedEvent): ModelEvent[] {
    if (outcome?.type === 'interrupt')
      return [failure('the agent paused for an answer of its own. Leave that tool to the client instead')];
    // With no finish, a run that the server cancelled counts as cut.
    if (outcome?.type === 'cancelled') return [];
    const sum = (key: 'inputTokens' | 'outputTokens' | 'cachedInputTokens' | 'reasoningTokens'): number | undefined =>
      usage.some((one) => one[key] !== undefined) ? usage.reduce((all, one) => all + (one[key] ?? 0), 0) : undefined;
    const counts = {
      input: sum('inputTokens'),
      output: sum('outputTokens'),
      cached: sum('cachedInputTokens'),
      reasoning: sum('reasoningTokens'),
    };
    const extras = { extra_content: this.#note.written({ id: this.#reply.id, state: this.#state }) };
    const closed = this.#reply.close(
      this.input.tools.map(({ name }) => name),
      outcome?.pendingToolCallIds,
    );
    return [...closed, ...ending('stop', counts, { model: usage.at(-1)?.model }, extras)];
  }
}
