// The SDK's own loop, with no user interface and no storage.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { jsonSchema, streamText, tool } from 'ai';

export function open(settings, { parameters, execute }) {
  const model = createOpenAICompatible({ name: 'bench', ...settings })('bench-1');
  const tools = { count: tool({ inputSchema: jsonSchema(parameters), execute }) };
  return (prompt) => streamText({ model, tools, prompt, stopWhen: () => false }).text;
}
