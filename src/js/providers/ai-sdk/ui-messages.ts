// A request's history as the AI SDK's UI messages.
import type { UIMessage } from 'ai';
import { type EntryNote, type Recalled, lastResults, noteOf } from '../../adapters/agent-history.js';
import { type Call, type Message, fileOf, textOf } from '../port.js';
import { jsonOrText } from '../remote-agent.js';
import { piecesOf } from './blocks.js';

type UIPart = UIMessage['parts'][number];

/** With `isNew`, the back end has not heard of the result or the decision yet. */
function stateOf(result: Message, { approval, isJson }: EntryNote, isNew: boolean): object {
  const { decision, outcome, reason } = result;
  if (approval && decision) {
    const state = isNew && approval.approved === undefined ? 'approval-responded' : 'output-denied';
    return { state, approval: { reason, ...approval, approved: decision === 'approved' } };
  }
  // A call that was cancelled, or whose end is not known, must not read as one that is still to run.
  const approved = approval && (!outcome || outcome === 'error') && { approval: { ...approval, approved: true } };
  if (outcome) return { state: 'output-error', errorText: textOf(result), ...approved };
  return { state: 'output-available', output: jsonOrText(textOf(result), isJson), ...approved };
}

function callPart(call: Call, note: EntryNote, state: object): object {
  const toolName = note.name ?? call.name;
  return {
    ...(note.dynamic ? { type: 'dynamic-tool', toolName } : { type: `tool-${toolName}` }),
    toolCallId: call.id,
    input: JSON.parse(call.arguments),
    ...state,
    providerExecuted: note.providerExecuted,
    callProviderMetadata: call.metadata,
    resultProviderMetadata: note.resultMetadata,
  };
}

const contentOf = ({ parts }: Message): UIPart[] =>
  parts.map((part) => (part.type === 'text' ? part : ({ type: 'file', ...fileOf(part), data: undefined } as UIPart)));

/** `results` are those of its calls, in their order. */
function stepOf({ message, notes }: Recalled, results: readonly Recalled[], unseen: Set<Message>): UIPart[] {
  const resultOf = new Map(message.calls.map((call, at) => [call, results[at]?.message as Message]));
  const parts = piecesOf(message).map((piece) => {
    if (piece.type === 'part') return piece.part;
    if (piece.type !== 'call') return { type: piece.type, text: piece.text, providerMetadata: piece.metadata };
    const [note, result] = [notes.get(piece.call.id) ?? {}, resultOf.get(piece.call) as Message];
    return callPart(piece.call, note, stateOf(result, note, unseen.has(result)));
  });
  return [{ type: 'step-start' }, ...parts, ...contentOf(message).filter(({ type }) => type === 'file')] as UIPart[];
}

/** All the steps of an answer are one message. */
export function uiMessages(history: readonly Recalled[]): UIMessage[] {
  const unseen = new Set(lastResults(history.map(({ message }) => message)));
  const all: UIMessage[] = [];
  for (const [at, item] of history.entries()) {
    const { id, message } = item;
    const { id: ownId, isFirst, metadata, data = [] } = noteOf(message);
    if (message.role === 'user') all.push({ id, role: 'user', parts: contentOf(message) });
    else if (message.role === 'assistant') {
      const [parts, last] = [stepOf(item, history.slice(at + 1, at + 1 + message.calls.length), unseen), all.at(-1)];
      if (last?.role !== 'assistant' || isFirst) all.push({ id, role: 'assistant', parts });
      else {
        last.parts.push(...parts);
        if (id === ownId) last.id = id;
      }
    } else if (message.role !== 'tool') all.push({ id, role: 'system', parts: contentOf(message) });
    all.at(-1)?.parts.push(...(data as UIPart[]));
    if (metadata) Object.assign(all.at(-1) ?? {}, { metadata });
  }
  return all;
}

/** `streamText` refuses a system message among the others, so its text goes before the next question's own. */
export function withoutSystemRole(messages: readonly UIMessage[]): UIMessage[] {
  const all: UIMessage[] = [];
  for (const [at, message] of messages.entries()) {
    const joins = messages[at - 1]?.role === 'system' && message.role !== 'assistant';
    const before = joins ? (all.pop()?.parts ?? []) : [];
    all.push({
      ...message,
      role: message.role === 'system' ? 'user' : message.role,
      parts: [...before, ...message.parts],
    });
  }
  return all;
}
