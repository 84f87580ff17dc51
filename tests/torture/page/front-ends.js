// Both front ends behind one face, each with a model that follows script.js.
import { ChatService, PersistentAIChatSession, defineTool } from '../../../dist/index.js';
import { parallelChat } from './parallel-chat.js';
import { witness } from './post.js';
import { answer, calling, formOf, idOf, question, result } from './script.js';

const PIECES = 30;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Every call has the same id, as with some servers.
const callWith = (args) => [
  { id: 'call_0', type: 'function', function: { name: 'book', arguments: JSON.stringify(args) } },
];

async function session(storage, { name, size }) {
  let id;
  let context;
  function chat({ messages }) {
    context = messages;
    const calls = formOf(id) === 'tool' ? { tool_calls: callWith({ message: calling(id) }) } : {};
    return { message: { role: 'assistant', content: answer(id, size), ...calls } };
  }
  const session = await PersistentAIChatSession.create({ chat, storage, chatFileName: name, memory: false });
  return {
    front: session,
    context: () => context,
    damage: () => session.damage(),
    // A session's failed turn leaves nothing to finish.
    resume: () => undefined,
    async turn(next) {
      id = next;
      const toolResult = { role: 'tool', tool_call_id: 'call_0', content: 'raw', message: result(id) };
      await session.send({ message: formOf(id) === 'approval' ? toolResult : { content: question(id) } });
    },
  };
}

async function service(storage, { name, size, pause }) {
  let context;
  async function streamRequest({ messages, onChunk }) {
    context = messages;
    const { role, content } = messages.at(-1);
    const id = idOf(messages.findLast((message) => message.role === 'user').content);
    if (role === 'user' && formOf(idOf(content)) !== 'plain') {
      return { message: { role: 'assistant', content: calling(id), tool_calls: callWith({ id }) } };
    }
    const text = answer(id, size);
    const step = Math.ceil(text.length / PIECES);
    for (let at = 0; pause && at < text.length; at += step) {
      onChunk(text.slice(at, at + step));
      await sleep(pause);
    }
    return { message: { role: 'assistant', content: text } };
  }
  const book = defineTool({
    name: 'book',
    needsApproval: ({ id }) => formOf(id) === 'approval',
    async execute({ id }) {
      await witness({ chat: name, ran: id });
      return result(id);
    },
  });
  const ai = { streamRequest, fetchRequest: streamRequest };
  const service = await ChatService.create({ ai, storage, chatFileName: name, tools: [book], systemPromptDir: '' });
  const approveAll = () => Promise.all(service.pendingApprovals().map(({ id }) => service.approve(id)));
  return {
    front: service,
    context: () => context,
    damage: () => service.damage(),
    async resume() {
      const last = service.chat().messages().at(-1);
      if (last && (last.role !== 'assistant' || last.tool_calls)) await service.send();
      await approveAll();
    },
    async turn(id) {
      await service.chat().user(question(id));
      await service.send();
      if (formOf(id) === 'approval') await approveAll();
    },
  };
}

/** `chat` is `{ kind, name, size?, pause? }`: the length of its answers, and the time between their pieces. */
export const openChat = (storage, chat) => ({ session, service, parallel: parallelChat })[chat.kind](storage, chat);
