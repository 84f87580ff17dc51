// A scripted OpenAI-compatible server, and the two front ends over it behind one interface.
import { ChatService, DBOPFS, PersistentAIChatSession, openAICompatible } from 'chatkeep';

export const memory = () => new DBOPFS({ backend: 'memory' });
export const refuse = (message, status = 400, headers = {}) =>
  Response.json({ error: { message } }, { status, headers });

/** A reply of one delta, streamed or whole as the request asks. */
export function reply(body, delta, usage) {
  const given = typeof delta === 'string' ? { content: delta } : delta;
  const finish_reason = given.tool_calls ? 'tool_calls' : 'stop';
  if (!body.stream)
    return Response.json({ choices: [{ message: { role: 'assistant', ...given }, finish_reason }], usage });
  const chunks = [
    { choices: [{ index: 0, delta: given }] },
    { choices: [{ index: 0, delta: {}, finish_reason }], usage },
  ];
  return new Response(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')}data: [DONE]\n\n`);
}

/** `answer` gets each request's body and its number, from 1. */
export function scripted(answer, options) {
  const requests = [];
  const fetch = async (_, { body }) => answer(JSON.parse(body), requests.push(JSON.parse(body)));
  return { ai: openAICompatible({ baseURL: 'http://model.test/v1', model: 'm', fetch, ...options }), requests };
}

export const isForSummary = ({ messages }) => messages[0].content.startsWith?.('You keep a summary') ?? false;

/** Each opens a stored chat, and gives `ask(text)`, which resolves the reply's `content` and `reasoning`. */
export const FRONT_ENDS = {
  async service(options) {
    const service = await ChatService.create({ storage: memory(), chatFileName: 'a.jsonl', ...options });
    return async (text) => {
      const { message } = await service.send({ text });
      const before = service.chat().messages().at(-2);
      return { content: message.content, reasoning: before.role === 'reasoning' ? before.content : undefined };
    };
  },
  async session(options) {
    const settings = { storage: memory(), chatFileName: 'a.jsonl', loadExisting: true, memory: false };
    const session = await PersistentAIChatSession.create({ ...settings, ...options });
    return async (content) => {
      const { message } = await session.stream({ message: { content } });
      return { content: message.content, reasoning: message.reasoning_content };
    };
  },
};
