// Anthropic's Messages API, on a mock fetch.
import { createAnthropic } from '@ai-sdk/anthropic';

const block =
  (content_block, ...deltas) =>
  (index) => [
    { type: 'content_block_start', index, content_block },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];

export const text = (...pieces) =>
  block({ type: 'text', text: '' }, ...pieces.map((piece) => ({ type: 'text_delta', text: piece })));
export const redacted = (data) => block({ type: 'redacted_thinking', data });

export const thinking = (signature, ...pieces) =>
  block({ type: 'thinking', thinking: '' }, ...pieces.map((piece) => ({ type: 'thinking_delta', thinking: piece })), {
    type: 'signature_delta',
    signature,
  });

export const toolUse = (id, name, ...pieces) =>
  block(
    { type: 'tool_use', id, name, input: {} },
    ...pieces.map((piece) => ({ type: 'input_json_delta', partial_json: piece })),
  );

export function events(stopReason, ...blocks) {
  const usage = { input_tokens: 10, cache_read_input_tokens: 90, output_tokens: 1 };
  return [
    { type: 'message_start', message: { id: 'msg_1', model: 'claude-sonnet-4-5-20250929', role: 'assistant', usage } },
    ...blocks.flatMap((make, index) => make(index)),
    { type: 'message_delta', delta: { stop_reason: stopReason, stop_sequence: null }, usage: { output_tokens: 7 } },
    { type: 'message_stop' },
  ];
}

/** With a `signal`, the stream stays open until that aborts. */
export function streamOf(list, signal) {
  const body = new ReadableStream({
    start(stream) {
      for (const event of list)
        stream.enqueue(new TextEncoder().encode(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`));
      if (signal) signal.addEventListener('abort', () => stream.error(signal.reason));
      else stream.close();
    },
  });
  return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
}

export const refusal = (status, type, message, headers) => () =>
  Response.json({ type: 'error', error: { type, message } }, { status, headers });

/** Each answer is a list of events, or a function from the request's signal to a response. */
export function claude(answers, modelId = 'claude-sonnet-4-5') {
  const requests = [];
  async function fetch(_, { body, signal }) {
    const answer = answers[requests.length];
    requests.push(JSON.parse(body));
    return Array.isArray(answer) ? streamOf(answer) : answer(signal);
  }
  return { model: createAnthropic({ apiKey: 'test-key', fetch })(modelId), requests };
}
