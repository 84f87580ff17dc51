// A request's history as AG-UI's messages, state and answers to interrupts.
import type { Message as AgentMessage, RunAgentInput } from '@ag-ui/client';
import { type Message, fileOf, textOf } from '../../providers/port.js';
import { type Recalled, lastResults, noteOf } from '../agent-history.js';

function contentOf(message: Message): unknown {
  if (message.parts.every(({ type }) => type === 'text')) return textOf(message);
  return message.parts.map((part) => {
    if (part.type === 'text') return part;
    const { url, data, mediaType: mimeType, filename } = fileOf(part);
    const source = data === undefined ? { type: 'url', value: url } : { type: 'data', value: data, mimeType };
    return mimeType.startsWith('image/')
      ? { type: 'image', source }
      : { type: 'document', source, metadata: { filename } };
  });
}

/** The blocks of a reply are the messages that came with it, such as its reasoning. */
function messagesOf({ id, message, notes }: Recalled): object[] {
  const [{ role, callId: toolCallId, outcome }, content] = [message, textOf(message)];
  if (role === 'tool') return [{ id, role, content, toolCallId, ...(outcome && { error: content }) }];
  if (role !== 'assistant') return [{ id, role, content: role === 'user' ? contentOf(message) : content }];
  const signed = (entry: { id: string }): object => ({ ...entry, encryptedValue: notes.get(entry.id)?.encryptedValue });
  const calls = message.calls.map(({ id, name, arguments: input }) => ({
    id,
    type: 'function',
    function: { name, arguments: input },
  }));
  const reply = { id, role, content, toolCalls: calls.length > 0 ? calls.map(signed) : undefined };
  return [...((message.blocks ?? []) as { id: string }[]), reply].map(signed);
}

/** A decision on an interrupt that the request ends with is no message, since the agent gives the result. */
export function agentMessages(history: readonly Recalled[]): AgentMessage[] {
  const unseen = new Set(lastResults(history.map(({ message }) => message)));
  const isDecision = ({ message, notes }: Recalled): boolean =>
    unseen.has(message) && !!message.decision && !!notes.get(message.callId)?.interrupt;
  return history.filter((item) => !isDecision(item)).flatMap(messagesOf) as AgentMessage[];
}

/** The answers to the last reply's interrupts. One whose call has a result, or may have run, was answered before. */
export function resumeIn(history: readonly Recalled[]): RunAgentInput['resume'] {
  const since = history.slice(history.map(({ message }) => message.role).lastIndexOf('assistant') + 1);
  const entries = since.flatMap(({ message: { callId, decision, outcome, reason }, notes }) => {
    const interruptId = callId && notes.get(callId)?.interrupt;
    if (!interruptId || !(decision || outcome === 'cancelled')) return [];
    const payload = decision && { approved: decision === 'approved', reason };
    return [{ interruptId, status: decision ? 'resolved' : 'cancelled', payload } as const];
  });
  return entries.length > 0 ? entries : undefined;
}

/** The last that the agent set on this branch. */
export const stateIn = (messages: Message[]): unknown =>
  messages
    .map((message) => noteOf(message).state)
    .filter((state) => state !== undefined)
    .at(-1) ?? {};
