// An OpenAI-compatible server, as a `fetch`. Replies are encoded beforehand, so that only the client is timed.

/** The most that one TLS record carries. */
const READ_BYTES = 16 << 10;

const ENVELOPE = {
  id: 'chatcmpl-C7x1pQm9ZtR4vK2bNw8sLdYe3HfUa',
  object: 'chat.completion.chunk',
  created: 1767225600,
  model: 'bench-1',
  system_fingerprint: 'fp_4e2b1da518',
};

const event = (delta, reason = null, more) =>
  `data: ${JSON.stringify({ ...ENVELOPE, choices: [{ index: 0, delta, logprobs: null, finish_reason: reason }], ...more })}\n\n`;

export const piecesOf = (whole, size) =>
  Array.from({ length: Math.ceil(whole.length / size) }, (_, at) => whole.slice(at * size, (at + 1) * size));

function encoded(events, { eventPerRead }) {
  const all = [event({ role: 'assistant', content: '' }), ...events, 'data: [DONE]\n\n'];
  const encode = (text) => new TextEncoder().encode(text);
  return eventPerRead ? all.map(encode) : piecesOf(encode(all.join('')), READ_BYTES);
}

/** Each chunk is padded with random letters, as OpenAI's are. With `counted`, each also has the usage so far. */
export function textReply(deltas, options = {}) {
  const more = (at) => ({
    ...(options.counted && { usage: { prompt_tokens: 9, completion_tokens: at + 1, total_tokens: at + 10 } }),
    obfuscation: (Math.imul(at + 1, 2654435761) >>> 0).toString(36).slice(at % 5),
  });
  return encoded([...deltas.map((content, at) => event({ content }, null, more(at))), event({}, 'stop')], options);
}

export function callReply(name, deltas) {
  const call = (fields) => event({ tool_calls: [{ index: 0, ...fields }] });
  const opening = call({ id: 'call_1', type: 'function', function: { name, arguments: '' } });
  return encoded(
    [opening, ...deltas.map((piece) => call({ function: { arguments: piece } })), event({}, 'tool_calls')],
    {},
  );
}

/** Plays `replies` in turn, round and round. It keeps the last request, and the time of the last read. */
export function mockModel(replies, pauseMs) {
  let asked = 0;
  const model = {
    settings: { baseURL: 'http://model.invalid/v1', apiKey: 'none', fetch },
    lastRequest: () => JSON.parse(model.body),
  };
  async function fetch(_, { body }) {
    model.body = body;
    const reads = replies[asked++ % replies.length].values();
    async function pull(stream) {
      if (pauseMs) await new Promise((resolve) => setTimeout(resolve, pauseMs));
      const { done, value } = reads.next();
      if (done) return stream.close();
      model.lastReadAt = performance.now();
      stream.enqueue(value);
    }
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), {
      headers: { 'content-type': 'text/event-stream' },
    });
  }
  return model;
}
