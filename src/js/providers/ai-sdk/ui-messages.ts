// A request's history as the AI SDK's UI messages.
import type { UIMessage } from 'ai';
import { type CallNote, type Recalled, noteOf } from '../../adapters/agent-history.js';
import { fileOf, partsOf, textOf } from '../events.js';
import { jsonOrText } from '../remote-agent.js';

type UIPart = UIMessage['parts'][number];

function resultOf(text: string, { isError, isJson }: CallNote): object {
  if (isError) return { state: 'output-error', errorText: text };
  return { state: 'output-available', output: isJson === false ? text : jsonOrText(text, isJson) };
}

function stepOf({ message, calls: notes }: Recalled, results: Map<string | undefined, string>): UIPart[] {
  const text = textOf(message);
  const calls = (message.tool_calls ?? []).map(({ id, function: call, extra_content }) => {
    const { name = call.name, dynamic, providerExecuted, ...note } = notes.get(id) ?? {};
    return {
      ...(dynamic ? { type: 'dynamic-tool', toolName: name } : { type: `tool-${name}` }),
      toolCallId: id,
      input: JSON.parse(call.arguments),
      ...resultOf(results.get(id) ?? '', note),
      providerExecuted,
      callProviderMetadata: extra_content,
    };
  });
  return [
    { type: 'step-start' },
    ...(message.reasoning_details ?? []).map(({ text, metadata }) => ({
      type: 'reasoning',
      text,
      providerMetadata: metadata,
    })),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls,
  ] as UIPart[];
}

/** All the steps of an answer are one message. */
export function uiMessages(history: readonly Recalled[]): UIMessage[] {
  const results = new Map(history.map(({ message }) => [message.tool_call_id, textOf(message)]));
  const all: UIMessage[] = [];
  for (const item of history.filter(({ message }) => message.role !== 'tool')) {
    const { id, message } = item;
    const role = message.role === 'user' || message.role === 'assistant' ? message.role : 'system';
    const parts =
      role === 'assistant'
        ? stepOf(item, results)
        : partsOf(message).map((part): UIPart =>
            part.type === 'text' ? part : ({ type: 'file', ...fileOf(part), data: undefined } as UIPart),
          );
    const last = all.at(-1);
    if (role !== 'assistant' || last?.role !== role) all.push({ id, role, parts });
    else Object.assign(last, { parts: [...last.parts, ...parts], id: id === noteOf(message)?.id ? id : last.id });
  }
  return all;
}
