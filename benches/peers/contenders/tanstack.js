// `ChatClient` with its IndexedDB persistence, and the model called from the page.
import { chat, toolDefinition } from '@tanstack/ai';
import { ChatClient, indexedDBPersistence, stream } from '@tanstack/ai-client';
import { openaiCompatibleText } from '@tanstack/ai-openai/compatible';
import { TOOL } from '../tool.js';

export function open({ settings, history, execute, show, onWrite }) {
  const adapter = openaiCompatibleText('bench-1', { ...settings, dangerouslyAllowBrowser: true });
  const tools = [
    toolDefinition({ name: TOOL.name, description: TOOL.description, inputSchema: TOOL.parameters }).server(execute),
  ];
  const store = indexedDBPersistence();
  const threadId = crypto.randomUUID();
  let writing;
  const lastPart = (messages) => messages.at(-1).parts.at(-1);
  const client = new ChatClient({
    threadId,
    connection: stream((messages) => chat({ adapter, messages, tools, threadId })),
    initialMessages: history.map(({ role, content }, at) => ({
      id: `m${at}`,
      role,
      parts: [{ type: 'text', content }],
    })),
    persistence: {
      ...store,
      setItem: (id, state) => (onWrite?.(JSON.stringify(state).length), (writing = store.setItem(id, state))),
    },
    onMessagesChange: (messages) => show({ text: lastPart(messages)?.content, args: lastPart(messages)?.input }),
  });
  return {
    send: (text) => client.sendMessage(text),
    // Its writes queue up behind the reply. Each starts within a few microtasks of the one before.
    async saved() {
      while (writing) {
        const current = writing;
        writing = undefined;
        await current;
        for (let microtask = 0; microtask < 20; microtask++) await undefined;
      }
    },
    answer: () => lastPart(client.getMessages()).content,
  };
}
