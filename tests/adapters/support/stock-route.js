// A route as the AI SDK's docs write it, as a `fetch`, over a scripted model.
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  stepCountIs,
  streamText,
  toUIMessageStream,
  validateUIMessages,
} from 'ai';

const finish = (unified) => ({
  type: 'finish',
  finishReason: { unified },
  usage: { inputTokens: {}, outputTokens: {} },
});

/** A model's stream parts for a text, or for calls to the tools that a list names. */
export const partsOf = (step, id = '') =>
  Array.isArray(step)
    ? [
        ...step.map((name) => ({ type: 'tool-call', toolCallId: name + id, toolName: name, input: '{"order":7}' })),
        finish('tool-calls'),
      ]
    : [
        { type: 'text-start', id: 't' },
        { type: 'text-delta', id: 't', delta: step },
        { type: 'text-end', id: 't' },
        finish('stop'),
      ];

export const modelOf = (doStream) => ({
  specificationVersion: 'v4',
  provider: 'own',
  modelId: 'm',
  supportedUrls: {},
  doStream,
});

/** `steps` are the model's first replies, and `options` those of `streamText`. A GET replays the last response. */
export function stockRoute(steps = [], options = {}) {
  const route = { bodies: [], prompts: [], errors: [], asked: [], replay: undefined, deliver: (text) => text };
  const model = modelOf(async ({ prompt }) => {
    route.prompts.push(prompt);
    return { stream: ReadableStream.from(partsOf(steps.shift() ?? `Answer ${route.prompts.length}`)) };
  });
  route.fetch = async (url, { method, body }) => {
    route.asked.push(`${method} ${url}`);
    if (method === 'GET') return new Response(route.replay, { status: route.replay ? 200 : 204 });
    const count = route.bodies.push(JSON.parse(body));
    const messages = await validateUIMessages({ messages: route.bodies.at(-1).messages });
    const { stream } = streamText({
      model,
      messages: await convertToModelMessages(messages),
      stopWhen: stepCountIs(5),
      onError: ({ error }) => route.errors.push(error.message),
      ...options,
    });
    const chunks = toUIMessageStream({ stream, originalMessages: messages, generateMessageId: () => `reply-${count}` });
    route.replay = await createUIMessageStreamResponse({ stream: chunks }).text();
    return new Response(route.deliver(route.replay));
  };
  return route;
}
