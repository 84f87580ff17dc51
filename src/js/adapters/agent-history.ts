// A request's history is in OpenAI's form, which has no ids, no failed results and only plain names.
// So each reply carries a note of these, which comes back with it.
import { type Message, type ModelEvent, textOf } from '../providers/events.js';
import { jsonOrText } from '../providers/remote-agent.js';
import { digest } from './digest.js';

/** Only what the history would not show. */
export interface CallNote {
  name?: string;
  isError?: boolean;
  /** Whether the result's text is JSON. */
  isJson?: boolean;
  dynamic?: boolean;
  providerExecuted?: boolean;
}

export interface Note {
  /** The agent's id for the reply. */
  id?: string | undefined;
  /** The id under which its question was sent. */
  question?: string | undefined;
  /** Of all its steps, since only the last step can carry a note. */
  calls?: Record<string, CallNote>;
  state?: unknown;
}

export const noteOf = (message: Message): Note | undefined => message.extra_content?.agent;

/** Writes the note of one reply. */
export class NoteTaker {
  readonly #calls = new Map<string, CallNote>();
  readonly #question: string | undefined;

  constructor(history: readonly Recalled[]) {
    const at = history.map(({ message }) => message.role).lastIndexOf('user');
    const before = history[at - 1]?.message;
    // After a reply with no note it may be a request to continue, which is not stored.
    this.#question = before?.role === 'assistant' && !noteOf(before) ? undefined : history[at]?.id;
  }

  /** Passes the event on. */
  see(event: ModelEvent): ModelEvent {
    if (event.type === 'tool_call_delta' && event.id && event.name && !/^[\w-]{1,64}$/.test(event.name))
      this.add(event.id, { name: event.name });
    if (event.type !== 'tool_result') return event;
    const { id, output, isError } = event;
    if (isError) this.add(id, { isError });
    if (typeof output === 'string' ? jsonOrText(output) !== output : Object(output) !== output)
      this.add(id, { isJson: typeof output !== 'string' });
    return event;
  }

  add(id: string, note: CallNote): void {
    this.#calls.set(id, { ...this.#calls.get(id), ...note });
  }

  /** For the reply's `extra_content`. */
  written(more: Note): { agent: Note } {
    return {
      agent: {
        ...more,
        question: this.#question,
        ...(this.#calls.size > 0 && { calls: Object.fromEntries(this.#calls) }),
      },
    };
  }
}

export interface Recalled {
  id: string;
  message: Message;
  /** The notes on the calls of its run, by their ids. */
  calls: Map<string | undefined, CallNote>;
}

/**
 * A message that no note names gets an id from its text and the message before it. A place would not do,
 * since an edit or a context window gives that place to another message.
 */
export function recalled(messages: Message[], thread: string): Recalled[] {
  // For each message, the note of the run that it belongs to.
  const notes: (Note | undefined)[] = [];
  for (let at = messages.length - 1, ahead: Note | undefined; at >= 0; at--) {
    const message = messages[at] as Message;
    notes[at] = ahead = noteOf(message) ?? ahead;
    if (message.role === 'user') ahead = undefined;
  }
  const taken = new Set<string>();
  let [before, calls]: [string, Recalled['calls']] = ['', new Map()];
  return messages.map((message, at) => {
    const { role, tool_calls: made } = message;
    if (role === 'assistant') calls = new Map(Object.entries(notes[at]?.calls ?? {}));
    const noted = role === 'user' ? notes[at]?.question : noteOf(message)?.id;
    const id =
      noted && !taken.has(noted)
        ? noted
        : `${thread}-${digest(JSON.stringify([before, role, textOf(message), made?.map((call) => call.id)]))}`;
    taken.add(id);
    // A system prompt may change from one request to the next.
    if (at > 0 || role === 'user' || role === 'assistant') before = id;
    return { id, message, calls };
  });
}
