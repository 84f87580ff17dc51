// What a run says and calls. An agent may stream it, give it in a snapshot, or both, and each piece is passed on once.
import type { Message as AgentMessage } from '@ag-ui/client';
import { Calls } from '../../providers/calls.js';
import type { ModelEvent } from '../../providers/port.js';
import { jsonOrText, squeezed } from '../../providers/remote-agent.js';
import { noted } from '../agent-history.js';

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

const signatureOf = ({ id, encryptedValue }: { id: string; encryptedValue?: string | undefined }): ModelEvent[] =>
  encryptedValue ? [noted(id, { encryptedValue })] : [];

export class Reply {
  /** The id of the text since the last result. */
  #id: string | undefined;
  /** The roles of the messages that are not the assistant's, such as its reasoning. */
  readonly #roles = new Map<string, string>();
  readonly #texts = new Map<string, Growing>();
  readonly #calls = new Map<string, Call>();
  readonly #numbers = new Calls();
  #hasStreamed = false;

  /** `decided` are the calls of the last run that this one approves or denies. */
  constructor(
    private readonly sent: readonly AgentMessage[],
    private readonly decided: Set<string | undefined>,
  ) {}

  /** A message of another role than the assistant's is kept beside the reply, and goes back as it came. */
  begin(id: string, role = 'assistant'): ModelEvent[] {
    if (role === 'assistant' || this.#roles.has(id)) return [];
    this.#roles.set(id, role);
    return [{ type: 'block', block: this.#blockOf(id) }];
  }

  text(id: string, delta: string): ModelEvent[] {
    this.#hasStreamed = true;
    return this.#say(id, this.#textOf(id).add(delta));
  }

  end(id: string): ModelEvent[] {
    if (!this.#roles.has(id)) return [];
    const block = this.#blockOf(id);
    const part = { type: 'message', id, data: { role: block.role, content: block.content } };
    return [{ type: 'block_update', block }, ...(block.role === 'reasoning' ? [] : [{ type: 'data', part } as const])];
  }

  call(id: string, name: string, parentId?: string): ModelEvent[] {
    // Some agents show a call again when they run it after its approval.
    if (this.#calls.has(id) || this.decided.has(id)) return [];
    this.#calls.set(id, { name, input: new Growing(), isAnswered: false, isPassed: false });
    const piece = this.#numbers.piece(id, '', name);
    return parentId && this.#id === undefined ? [piece, { type: 'note', fields: { id: parentId } }] : [piece];
  }

  /** Has the user asked for approval. Undefined unless the call is one of this run that has no result. */
  hold(id: string | undefined, interrupt: string): ModelEvent[] | undefined {
    const call = this.#calls.get(id as string);
    if (!id || !call || call.isAnswered) return undefined;
    call.isAnswered = true;
    return [noted(id, { interrupt }), { type: 'approval', id, isHeld: true }];
  }

  input(id: string, delta: string): ModelEvent[] {
    this.#hasStreamed = true;
    return this.#piece(id, this.#calls.get(id)?.input.add(delta));
  }

  result(id: string, resultId: string, content: unknown, error?: string): ModelEvent[] {
    const call = this.#calls.get(id);
    if (!call && !this.decided.has(id)) return [];
    if (call) [call.isAnswered, this.#id] = [true, undefined];
    return [
      noted(id, { resultId }),
      error
        ? { type: 'tool_result', id, output: error, outcome: 'error' }
        : { type: 'tool_result', id, output: typeof content === 'string' ? jsonOrText(content) : content },
    ];
  }

  *snapshot(messages: readonly AgentMessage[]): Generator<ModelEvent> {
    const own = messages.filter(({ subagentRunId }) => !subagentRunId);
    const sentIds = new Set(this.sent.map(({ id }) => id));
    // Some agents give a message another id in a snapshot than they streamed it with.
    const renamed = [...this.#texts].filter(
      ([id, { text }]) => text && !this.#roles.has(id) && !own.some((message) => message.id === id),
    );
    const said = squeezed(renamed.map(([, { text }]) => text).join(''));
    for (const message of own.slice(this.#startIn(own)).filter(({ id }) => !sentIds.has(id))) {
      if (message.role === 'tool' && !this.#calls.get(message.toolCallId)?.isAnswered)
        yield* this.result(message.toolCallId, message.id, message.content, message.error);
      if (message.role === 'reasoning' && !this.#hasStreamed) {
        yield* this.begin(message.id, message.role);
        yield* this.#say(message.id, this.#textOf(message.id).reach(message.content));
        yield* this.end(message.id);
      }
      if (message.role === 'reasoning') yield* signatureOf(message);
      if (message.role !== 'assistant') continue;
      const content = message.content ?? '';
      if (this.#texts.has(message.id) || !said.includes(squeezed(content))) {
        const id = this.#texts.has(message.id)
          ? message.id
          : (renamed.find(([, { text }]) => content.startsWith(text))?.[0] ?? message.id);
        yield* this.#say(id, this.#textOf(id).reach(content));
      }
      for (const made of message.toolCalls ?? []) {
        const { id, function: call } = made;
        yield* this.call(id, call.name, message.id);
        yield* [...this.#piece(id, this.#calls.get(id)?.input.reach(call.arguments)), ...signatureOf(made)];
      }
      yield* signatureOf(message);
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
    const role = this.#roles.get(id);
    if (role) return role === 'reasoning' ? [{ type: 'reasoning', text }] : [];
    for (const call of this.#calls.values()) call.isPassed = true;
    if (this.#id === id) return [{ type: 'content', text }];
    const gap = this.#id === undefined ? '' : '\n\n';
    this.#id = id;
    return [
      { type: 'content', text: gap + text },
      { type: 'note', fields: { id } },
    ];
  }

  #blockOf(id: string): { key: string; id: string; role: string | undefined; content: string } {
    return { key: id, id, role: this.#roles.get(id), content: this.#textOf(id).text };
  }

  #piece(id: string, input: string | undefined): ModelEvent[] {
    return input ? [this.#numbers.piece(id, input)] : [];
  }
}
