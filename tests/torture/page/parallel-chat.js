// A service whose replies call two tools side by side and one that the app answers. Every other round is erased.
import { ChatService, defineTool } from '../../../dist/index.js';
import { witness } from './post.js';
import { PARTS, answer, idOf, question, secret } from './script.js';

const call = (id, part) => ({
  id: `${id}/${part}`,
  type: 'function',
  function: { name: part === 'picked' ? 'pick' : 'book', arguments: JSON.stringify({ id, part }) },
});

function chat({ messages }) {
  const id = idOf(
    messages
      .findLast(({ role }) => role === 'user')
      .content.split('\n')
      .at(-1),
  );
  const isAsked = messages.at(-1).role === 'user';
  return {
    message: {
      role: 'assistant',
      ...(isAsked
        ? { content: secret(id, 'calling'), tool_calls: PARTS.map((part) => call(id, part)) }
        : { content: answer(id) }),
    },
  };
}

export async function parallelChat(storage, { name }) {
  const book = defineTool({
    name: 'book',
    async execute({ id, part }) {
      await witness({ chat: name, started: `${id}/${part}` });
      return secret(id, part);
    },
  });
  const service = await ChatService.create({
    chat,
    storage,
    chatFileName: name,
    tools: [book, defineTool({ name: 'pick' })],
    toolExecution: 'parallel',
  });
  async function answerAll() {
    for (const { id, args } of service.pendingCalls()) {
      await witness({ chat: name, shown: id });
      await service.respond(id, secret(args.id, args.part));
    }
  }
  return {
    front: service,
    damage: () => service.damage(),
    /** The turns whose round has left any text in the file. */
    secrets: async () =>
      [
        ...(await (await storage.readFile('chats', name).catch(() => new Blob())).text()).matchAll(/([\w.]+) secret/g),
      ].map(([, id]) => id),
    async resume() {
      const last = service.chat().messages().at(-1);
      if (last && (last.role !== 'assistant' || last.tool_calls)) await service.send();
      await answerAll();
    },
    async turn(id) {
      await service.send({ text: question(id) });
      await answerAll();
      if (Number(id.split('.')[1]) % 2 === 1) return;
      await witness({ chat: name, erasing: id });
      await service.erase(
        service
          .chat()
          .messages()
          .findLast(({ tool_calls: calls }) => calls).id,
      );
    },
  };
}
