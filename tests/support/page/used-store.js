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

/** The same key in every run, so that a recorded store opens. */
export async function fixedKey() {
  return {
    key: await crypto.subtle.importKey('raw', new Uint8Array(32).fill(7), 'AES-GCM', false, ['encrypt', 'decrypt']),
  };
}

export async function open(backend, isSealed = false) {
  const storage = new DBOPFS({ applicationId: 'used', backend, ...(isSealed && { encryption: await fixedKey() }) });
  const tools = [
    defineTool({
      name: 'pay',
      parameters: { type: 'object' },
      needsApproval: true,
      execute: (args) => (runs.push(args), 'Done'),
    }),
  ];
  return {
    storage,
    library: new ChatLibrary(storage),
    sync: async (remote) =>
      (await import('chatkeep/sync')).startSync({ storage, remote, encryption: await fixedKey() }),
    service: (chatFileName = 'Trip.jsonl') => ChatService.create({ chat, storage, tools, chatFileName }),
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

/** Syncs the store, and then makes changes that the remote does not get: a delete, a turn and a title. */
export async function syncAndGoOn(store, remote) {
  await (await store.service('gone.jsonl')).send({ text: 'Soon deleted' });
  const sync = await store.sync(remote);
  await sync.now();
  await sync.stop();
  const session = await store.session();
  await session.send({ message: { content: 'Not sent yet' } });
  await session.settleMemory();
  await store.library.delete('gone.jsonl');
  await store.library.setTitle('notes.jsonl', 'Unsent title');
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
