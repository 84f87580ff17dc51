// A chat route as the AI SDK's guides write it, with Node's request and response.
import { json } from 'node:stream/consumers';
import {
  UI_MESSAGE_STREAM_HEADERS,
  convertToModelMessages,
  generateId,
  jsonSchema,
  pipeUIMessageStreamToResponse,
  stepCountIs,
  streamText,
  toUIMessageStream,
  tool,
} from 'ai';

/** Serves `POST /api/chat` and `GET /api/chat/<id>/stream`. `refund` pays an order back. */
export function chatRoute(model, refund) {
  const tools = {
    refund: tool({
      description: 'Refunds an order.',
      inputSchema: jsonSchema({ type: 'object', properties: { order: { type: 'number' } }, required: ['order'] }),
      execute: ({ order }) => refund(order),
    }),
  };
  // The streams that are being written, by the ids of their chats. With several servers, these would be in Redis.
  const active = new Map();

  function read(id) {
    const [copy, kept] = active.get(id).tee();
    active.set(id, kept);
    return copy;
  }

  async function post(request, response) {
    const { id, messages } = await json(request);
    const { stream } = streamText({
      model,
      messages: await convertToModelMessages(messages),
      tools,
      toolApproval: { refund: 'user-approval' },
      stopWhen: stepCountIs(5),
    });
    await pipeUIMessageStreamToResponse({
      response,
      stream: toUIMessageStream({ stream, originalMessages: messages, generateMessageId: generateId }),
      async consumeSseStream({ stream }) {
        active.set(id, stream);
        await read(id).pipeTo(new WritableStream());
        active.delete(id);
      },
    });
  }

  async function resume(request, response) {
    const id = decodeURIComponent(request.url.split('/').at(-2));
    if (!active.has(id)) return void response.writeHead(204).end();
    response.writeHead(200, UI_MESSAGE_STREAM_HEADERS);
    for await (const text of read(id)) response.write(text);
    response.end();
  }

  return (request, response) => (request.method === 'POST' ? post : resume)(request, response);
}
