// A store that has been put to every use, and what an app sees of it. This runs on released builds too.
import { ChatService, DBOPFS, PersistentAIChatSession, defineTool } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';

export const runs = [];

function chat({ messages }) {
  const { role, content } = messages.at(-1);
  const call = { id: 'call_1', type: 'function', function: { name: 'pay', arguments: '{"euros":12}' } };
  if (content === 'Pay') return { message: { content: '', tool_calls: [call] } };
  return { message: { content: role === 'tool' ? 'Paid' : `Answer to ${messages.length} messages` } };
}

export async function open(backend) {
  const storage = new DBOPFS({ applicationId: 'used', backend });
  const tools = [
    defineTool({
      name: 'pay',
      parameters: { type: 'object' },
      needsApproval: true,
      execute: (args) => (runs.push(args), 'Done'),
    }),
  ];
  return {
    library: new ChatLibrary(storage),
    service: () => ChatService.create({ chat, storage, tools, chatFileName: 'Trip.jsonl' }),
    session: () => PersistentAIChatSession.create({ chat, storage, chatFileName: 'notes.jsonl' }),
  };
}

export async function use(store) {
  const [service, session] = [await store.service(), await store.session()];
  const ask = async (text, options) => (await service.chat().user(text, options), service.send());
  const image = Uint8Array.from(
    atob('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='),
    (char) => char.charCodeAt(0),
  );
  await ask('What are these? 🌊', {
    attachments: [new File([image], 'dot.png'), new File(['Boots, and a café'], 'list.txt')],
  });
  await service.regenerate();
  await ask('A question with a slip');
  await service.edit(service.chat().messages().at(-2).id, 'The question, mended');
  await ask('Pay');
  await store.library.setTitle('Trip.jsonl', 'Ålesund');
  await session.send({ message: { content: 'I live in Kelp Bay' } });
  await session.settleMemory();
  await store.library.search('mended');
}

export async function view({ library, ...store }) {
  const [service, session] = [await store.service(), await store.session()];
  const { messages } = service.getSnapshot();
  const digest = async ({ id }) =>
    [...new Uint8Array(await crypto.subtle.digest('SHA-1', await (await service.attachment(id)).arrayBuffer()))].join();
  return JSON.parse(
    JSON.stringify({
      chats: (await library.list()).map(({ name, kind, title, updatedAt }) => ({ name, kind, title, updatedAt })),
      messages: messages.map(({ id, role, content, createdAt, attachments, tool_calls }) => ({
        id,
        role,
        content,
        createdAt,
        attachments,
        tool_calls,
        branches: service.branches(id),
      })),
      attachments: await Promise.all(messages[0].attachments.map(digest)),
      found: (await library.search('slip')).length + (await library.search('mended')).length,
      approvals: service.pendingApprovals(),
      transcript: await session.transcript(),
      note: await session.memory(),
      damage: [...service.damage(), ...(await session.damage())],
    }),
  );
}
