// A request's history as AG-UI's messages and state.
import type { Message as AgentMessage } from '@ag-ui/client';
import { type Message, fileOf, textOf } from '../../providers/events.js';
import { type Recalled, noteOf } from '../agent-history.js';

export function agentMessage({ id, message, calls }: Recalled): AgentMessage {
  const [{ role, content, tool_call_id: toolCallId = '' }, text] = [message, textOf(message)];
  if (role === 'tool')
    return { id, role, content: text, toolCallId, ...(calls.get(toolCallId)?.isError && { error: text }) };
  if (role === 'assistant') {
    const toolCalls = message.tool_calls?.map((call) => ({
      id: call.id,
      type: 'function' as const,
      function: { ...call.function, name: calls.get(call.id)?.name ?? call.function.name },
    }));
    return { id, role, content: text, toolCalls };
  }
  if (role !== 'user' || typeof content === 'string') return { id, role, content: text };
  const parts = content.map((part) => {
    if (part.type === 'text') return part;
    const { url, data, mediaType: mimeType, filename } = fileOf(part);
    const source =
      data === undefined ? ({ type: 'url', value: url } as const) : ({ type: 'data', value: data, mimeType } as const);
    return part.type === 'file'
      ? ({ type: 'document', source, metadata: { filename } } as const)
      : ({ type: 'image', source } as const);
  });
  return { id, role, content: parts };
}

/** The last that the agent set on this branch. */
export const stateIn = (messages: Message[]): unknown =>
  messages
    .map((message) => noteOf(message)?.state)
    .filter((state) => state !== undefined)
    .at(-1) ?? {};
