// `runTools`, with no storage and no partial arguments.
import OpenAI from 'openai';
import { TOOL } from '../tool.js';

export function open({ settings, history, execute, show }) {
  const client = new OpenAI({ ...settings, dangerouslyAllowBrowser: true });
  const tools = [{ type: 'function', function: { ...TOOL, function: execute, parse: JSON.parse } }];
  let messages = history;
  return {
    async send(content) {
      const runner = client.chat.completions.runTools({
        model: 'bench-1',
        stream: true,
        tools,
        messages: [...messages, { role: 'user', content }],
      });
      await runner.on('content', (_, text) => show({ text })).done();
      messages = runner.messages;
    },
    answer: () => messages.at(-1).content,
  };
}
