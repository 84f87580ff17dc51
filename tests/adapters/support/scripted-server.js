import { json } from 'node:stream/consumers';

const event = (delta, reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`;

/**
 * An OpenAI-compatible handler. It echoes a question, except that "Note: …" calls `save_note`, "Call name {…}" calls that tool,
 * "Cut …" runs out of tokens, "Hold …" stays
 * unfinished until `release()`, and "Fail …" is refused the first time.
 */
export function scriptedServer() {
  const requests = [];
  const held = [];
  const refused = new Set();

  async function handle(request, response) {
    const body = await json(request);
    requests.push(body);
    const { role, content } = body.messages.at(-1);
    const text = typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('');
    if (text.startsWith('Fail') && !refused.has(text)) {
      refused.add(text);
      return response.writeHead(400).end(JSON.stringify({ error: { message: 'The model is asleep' } }));
    }
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const usage = `data: ${JSON.stringify({ model: body.model, choices: [], usage: { prompt_tokens: 4000, completion_tokens: 500 } })}\n\n`;
    const end = (delta, reason) => response.end(`${event(delta)}${event({}, reason)}${usage}data: [DONE]\n\n`);
    if (role === 'tool') return end({ content: `The tool said: ${text}` }, 'stop');
    if (text.startsWith('Cut')) return end({ content: 'The first half' }, 'length');
    if (text.startsWith('Your reply was cut')) return end({ content: ' and the second' }, 'stop');
    const [, name, args] = /^Call (\w+) (.*)/.exec(text) ?? [];
    if (name || text.startsWith('Note: ')) {
      const call = {
        name: name ?? 'save_note',
        arguments: args ?? JSON.stringify({ text: text.slice('Note: '.length) }),
      };
      return end(
        { tool_calls: [{ index: 0, id: `call_${requests.length}`, type: 'function', function: call }] },
        'tool_calls',
      );
    }
    response.write(event({ content: 'You said:' }));
    const finish = () => end({ content: ` ${text}` }, 'stop');
    return text.startsWith('Hold') ? held.push(finish) : finish();
  }

  return { handle, requests, release: () => held.splice(0).forEach((finish) => finish()) };
}
