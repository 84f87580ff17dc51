// A loop with no checks, no storage and no partial arguments.
import { TOOL } from '../tool.js';

export function open({ settings: { baseURL, fetch }, history, execute, show }) {
  const messages = [...history];

  async function ask() {
    const body = JSON.stringify({
      model: 'bench-1',
      stream: true,
      messages,
      tools: [{ type: 'function', function: TOOL }],
    });
    const reader = (await fetch(`${baseURL}/chat/completions`, { method: 'POST', body })).body.getReader();
    const [decoder, reply] = [new TextDecoder(), { role: 'assistant', content: '' }];
    for (let read, rest = ''; !(read = await reader.read()).done;) {
      const events = (rest + decoder.decode(read.value, { stream: true })).split('\n\n');
      rest = events.pop();
      for (const event of events) {
        if (event === 'data: [DONE]') break;
        const { content, tool_calls: calls } = JSON.parse(event.slice(6)).choices[0].delta;
        if (content) show({ text: (reply.content += content) });
        if (calls && reply.tool_calls) reply.tool_calls[0].function.arguments += calls[0].function.arguments;
        else if (calls) reply.tool_calls = calls;
      }
    }
    messages.push(reply);
    return reply.tool_calls?.[0];
  }

  return {
    async send(content) {
      messages.push({ role: 'user', content });
      for (let call; (call = await ask());) {
        messages.push({ role: 'tool', tool_call_id: call.id, content: execute(JSON.parse(call.function.arguments)) });
      }
    },
    answer: () => messages.at(-1).content,
  };
}
