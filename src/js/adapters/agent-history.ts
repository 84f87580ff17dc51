// The history as a remote agent knows it: with the ids that it gave, and what it said of its calls.
import { type Message, type ModelEvent, plain, textOf } from '../providers/port.js';
import { digest } from './digest.js';

/** The note on a call or a message. It has only what the history would not show. */
export interface EntryNote {
  /** Whether the result's text is JSON, if its first character would mislead. */
  isJson?: boolean;
  /** The tool's name at the back end, if an import has made it plain. */
  name?: string;
  dynamic?: boolean;
  providerExecuted?: boolean;
  resultMetadata?: object;
  /** The AI SDK's request for approval, and its server's own answer if it gave one. */
  approval?: { id: string; approved?: boolean };
  /** The id of AG-UI's interrupt for the call. */
  interrupt?: string;
  encryptedValue?: string;
  resultId?: string;
}

interface AgentNote {
  /** The agent's id for the reply. */
  id?: string;
  /** Version 0.2 sent a question under an id of its own making, and noted that here. */
  question?: string;
  /** The response took back some of what it had streamed. */
  hadResets?: boolean;
  state?: unknown;
  /** An import notes which step began a message of the back end, and that message's own metadata and data parts. */
  isFirst?: boolean;
  metadata?: object;
  data?: object[];
  calls?: Record<string, EntryNote>;
}

export interface Recalled {
  id: string;
  message: Message;
  /** The notes that its run has, from its step on. A note may come with a later step than its call. */
  notes: Map<string | undefined, EntryNote>;
}

export const noted = (about: string, fields: EntryNote): ModelEvent => ({ type: 'note', about, fields: plain(fields) });

export const noteOf = (message: Message): AgentNote => (message.opaque?.agent ?? {}) as AgentNote;

export function recalled(messages: Message[], thread: string): Recalled[] {
  const runs = notesAhead(messages);
  const taken = new Set<string>();
  let [before, notes]: [string, Recalled['notes']] = ['', new Map()];
  return messages.map((message, at) => {
    const { role, calls } = message;
    if (role !== 'tool') notes = runs[at]?.notes ?? notes;
    const known = { user: runs[at]?.question, tool: notes.get(message.callId)?.resultId }[role as string];
    // A message that is not stored gets an id from its text and the message before it. A place would not do, since an
    // edit or a context window gives that place to another message.
    const id =
      [known ?? noteOf(message).id, message.id].find((id) => id && !taken.has(id)) ??
      `${thread}-${digest(JSON.stringify([before, role, textOf(message), calls.map((call) => call.id)]))}`;
    taken.add(id);
    // A system prompt may change from one request to the next.
    if (at > 0 || role === 'user' || role === 'assistant') before = id;
    return { id, message, notes };
  });
}

/** Gives each message the notes that it and the rest of its run have. */
function notesAhead(messages: Message[]): { question: string | undefined; notes: Recalled['notes'] }[] {
  const all = [];
  let [question, ahead]: [string | undefined, Recalled['notes']] = [undefined, new Map()];
  for (const message of [...messages].reverse()) {
    const note = noteOf(message);
    question = note.question ?? question;
    for (const [id, fields] of Object.entries(note.calls ?? {})) ahead.set(id, { ...ahead.get(id), ...fields });
    // An earlier call with the same id is another call.
    const own = new Map<string | undefined, EntryNote>();
    for (const { id } of message.calls) {
      own.set(id, ahead.get(id) ?? {});
      ahead.delete(id);
    }
    const named = [note.id, ...(message.blocks ?? []).map((block) => (block as { id?: string }).id)];
    for (const id of named) if (!own.has(id)) own.set(id, ahead.get(id) ?? {});
    all.push({ question, notes: own });
    if (message.role === 'user') [question, ahead] = [undefined, new Map()];
  }
  return all.reverse();
}

/** The results and decisions that the request ends with. The agent has seen none of them. */
export function lastResults(messages: readonly Message[]): Message[] {
  let at = messages.length;
  while (messages[at - 1]?.role === 'tool') at--;
  return messages.slice(at);
}

/** The ids of the calls that the request approves or denies. */
export const decidedIn = (messages: readonly Message[]): Set<string | undefined> =>
  new Set(lastResults(messages).flatMap(({ callId, decision }) => (decision ? [callId] : [])));
