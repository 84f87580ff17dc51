// The `Chat` behind `useChat`, with the model called from the page. It has no storage.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Chat } from '@ai-sdk/react';
import { DirectChatTransport, ToolLoopAgent, jsonSchema, tool } from 'ai';
import { TOOL } from '../tool.js';

export function open({ settings, history, execute, show }) {
  const agent = new ToolLoopAgent({
    model: createOpenAICompatible({ name: 'bench', ...settings })('bench-1'),
    tools: { [TOOL.name]: tool({ description: TOOL.description, inputSchema: jsonSchema(TOOL.parameters), execute }) },
  });
  const chat = new Chat({
    transport: new DirectChatTransport({ agent }),
    messages: history.map(({ role, content }, at) => ({
      id: `m${at}`,
      role,
      parts: [{ type: 'text', text: content }],
    })),
  });
  const lastPart = () => chat.lastMessage.parts.at(-1);
  chat['~registerMessagesCallback'](() => show({ text: lastPart()?.text, args: lastPart()?.input }));
  return { send: (text) => chat.sendMessage({ text }), answer: () => lastPart().text };
}
