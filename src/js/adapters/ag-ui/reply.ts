// What a run says and calls. An agent may stream it, give it in a snapshot, or both, and each piece is passed on once.
import type { Message as AgentMessage } from '@ag-ui/client';
import { Calls, type ModelEvent } from '../../providers/events.js';
import { jsonOrText } from '../../providers/remote-agent.js';

/** A text or a call's arguments. Both methods give what is new. */
class Growing {
  text = '';
  #streamed = 0;

  add(delta: string): string {
    const fresh = delta.slice(this.text.length - this.#streamed);
    this.#streamed += delta.length;
    this.text += fresh;
    return fresh;
  }

  /** What was passed on cannot be taken back, so a text that differs adds nothing. */
  reach(whole: string): string {
    const fresh = whole.startsWith(this.text) ? whole.slice(this.text.length) : '';
    this.text += fresh;
    return fresh;
  }
}

interface Call {
  name: string;
  input: Growing;
  isAnswered: boolean;
  /** The agent said more after it. */
  isPassed: boolean;
}

const squeezed = (text: string): string => text.replace(/\s/g, '');

export class Reply {
  /** Of the text since the last result. */
  id: string | undefined;
  readonly #texts = new Map<string, Growing>();
  readonly #calls = new Map<string, Call>();
  readonly #numbers = new Calls();
  #hasStreamed = false;

  constructor(private readonly sent: readonly AgentMessage[]) {}

  text(id: string, delta: string): ModelEvent[] {
    this.#hasStreamed = true;
    return this.#say(id, this.#textOf(id).add(delta));
  }

  reasoning(text: string): ModelEvent[] {
    this.#hasStreamed = true;
    return [{ type: 'reasoning', text }];
  }

  call(id: string, name: string): ModelEvent[] {
    if (this.#calls.has(id)) return [];
    this.#calls.set(id, { name, input: new Growing(), isAnswered: false, isPassed: false });
    return [this.#numbers.piece(id, '', name)];
  }

  input(id: string, delta: string): ModelEvent[] {
    this.#hasStreamed = true;
    return this.#piece(id, this.#calls.get(id)?.input.add(delta));
  }

  result(id: string, content: unknown, error?: string): ModelEvent[] {
    const call = this.#calls.get(id);
    if (!call) return [];
    call.isAnswered = true;
    this.id = undefined;
    return [
      error
        ? { type: 'tool_result', id, output: error, isError: true }
        : { type: 'tool_result', id, output: typeof content === 'string' ? jsonOrText(content) : content },
    ];
  }

  *snapshot(messages: readonly AgentMessage[]): Generator<ModelEvent> {
    const own = messages.filter(({ subagentRunId }) => !subagentRunId);
    const sentIds = new Set(this.sent.map(({ id }) => id));
    // Some agents give a message another id in a snapshot than they streamed it with.
    const renamed = [...this.#texts].filter(([id, { text }]) => text && !own.some((message) => message.id === id));
    const said = squeezed(renamed.map(([, { text }]) => text).join(''));
    for (const message of own.slice(this.#startIn(own)).filter(({ id }) => !sentIds.has(id))) {
      if (message.role === 'tool' && !this.#calls.get(message.toolCallId)?.isAnswered)
        yield* this.result(message.toolCallId, message.content, message.error);
      if (message.role === 'reasoning' && !this.#hasStreamed) {
        const text = this.#textOf(message.id).reach(message.content);
        if (text) yield { type: 'reasoning', text };
      }
      if (message.role !== 'assistant') continue;
      const content = message.content ?? '';
      if (this.#texts.has(message.id) || !said.includes(squeezed(content))) {
        const id = this.#texts.has(message.id)
          ? message.id
          : (renamed.find(([, { text }]) => content.startsWith(text))?.[0] ?? message.id);
        yield* this.#say(id, this.#textOf(id).reach(content));
      }
      for (const { id, function: call } of message.toolCalls ?? [])
        yield* [...this.call(id, call.name), ...this.#piece(id, this.#calls.get(id)?.input.reach(call.arguments))];
    }
  }

  /**
   * Closes the calls that the agent kept for itself without giving a result, or we would answer them and run it again.
   * It may name those that it left to us. Otherwise it kept any that we did not offer and that it talked past.
   */
  close(offered: readonly string[], pending: readonly string[] = []): ModelEvent[] {
    const isKept = (id: string, { name, isPassed }: Call): boolean =>
      pending.length > 0 ? !pending.includes(id) : isPassed && !offered.includes(name);
    return [...this.#calls]
      .filter(([id, call]) => !call.isAnswered && isKept(id, call))
      .map(([id]) => ({ type: 'tool_result', id, output: '(The agent gave no result.)' }));
  }

  /** Where this run begins in a snapshot, which may have other ids than ours, or be from before the question. */
  #startIn(messages: readonly AgentMessage[]): number {
    const last = this.sent.at(-1);
    const byId = messages.findIndex(({ id }) => id === last?.id);
    if (byId >= 0) return byId + 1;
    const keyOf = (message?: AgentMessage): string =>
      JSON.stringify([message?.role, message?.role === 'tool' ? message.toolCallId : message?.content]);
    const key = keyOf(last);
    const placesIn = (list: readonly AgentMessage[]): number[] =>
      list.flatMap((message, at) => (keyOf(message) === key ? at : []));
    const places = placesIn(messages);
    if (places.length >= Math.max(1, placesIn(this.sent).length)) return (places.at(-1) as number) + 1;
    const streamed = messages.findIndex(
      (message) =>
        this.#texts.has(message.id) ||
        (message.role === 'assistant' && message.toolCalls?.some(({ id }) => this.#calls.has(id))),
    );
    return streamed >= 0 ? streamed : messages.some(({ role }) => role === 'user') ? messages.length : 0;
  }

  #textOf(id: string): Growing {
    const text = this.#texts.get(id) ?? new Growing();
    this.#texts.set(id, text);
    return text;
  }

  #say(id: string, text: string): ModelEvent[] {
    if (!text) return [];
    const gap = this.id !== undefined && this.id !== id ? '\n\n' : '';
    this.id = id;
    for (const call of this.#calls.values()) call.isPassed = true;
    return [{ type: 'content', text: gap + text }];
  }

  #piece(id: string, input: string | undefined): ModelEvent[] {
    return input ? [this.#numbers.piece(id, input)] : [];
  }
}
