// What a server sends, and a transport that reaches no network.
import { openAICompatible } from 'chatkeep';

export const DONE = 'data: [DONE]\n\n';

export const event = (delta) => `data: ${JSON.stringify({ choices: [{ index: 0, delta }] })}\n\n`;

export const callEvent = (args, { index = 0, id, name } = {}) =>
  event({ tool_calls: [{ index, id, function: { name, arguments: args } }] });

export const says = (content) => new Response(event({ content }) + DONE);

export const encode = (text) => new TextEncoder().encode(text);

/** A response that gives one of `pieces` per read. */
export function inPieces(pieces, init) {
  const next = pieces.values();
  const pull = (controller) => {
    const { done, value } = next.next();
    if (done) controller.close();
    else controller.enqueue(typeof value === 'string' ? encode(value) : value);
  };
  return new Response(new ReadableStream({ pull }), init);
}

/** A response that sends `text` and stays open. Its `cancelled` resolves when the reader lets go. */
export function leftOpen(text) {
  const { promise: cancelled, resolve: cancel } = Promise.withResolvers();
  const body = new ReadableStream({ start: (controller) => controller.enqueue(encode(text)), cancel });
  return Object.assign(new Response(body), { cancelled });
}

/** Its `fetch` plays `responses`, calling those that are functions, and pays the signal no heed. */
export function mockTransport(responses, options) {
  const remaining = [...responses];
  const sent = [];
  async function fetch(url, init) {
    sent.push({ ...init, url, body: JSON.parse(init.body) });
    const next = remaining.shift();
    return typeof next === 'function' ? next(init) : next;
  }
  return { ai: openAICompatible({ baseURL: 'http://model.test/v1', model: 'm', fetch, ...options }), sent };
}
