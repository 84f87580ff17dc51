// chatkeep, through the calls that an app makes. `entry` is `chatkeep` or `chatkeep/slim`.
import { ChatLibrary, recallTool } from 'chatkeep/library';

export async function openWith({ ChatService, DBOPFS }, applicationId, isSealed) {
  const key =
    isSealed && (await crypto.subtle.importKey('raw', new Uint8Array(32), 'AES-GCM', false, ['encrypt', 'decrypt']));
  const storage = new DBOPFS({ applicationId, encryption: key ? { key } : null });
  const library = new ChatLibrary(storage);
  return {
    importAll: (blob) => library.import(blob),
    list: () => library.list(),
    read: async (name) => (await library.read(name)).messages,
    search: (query) => library.search(query),
    find: (query, options) => library.search(query, options),
    listPage: (options) => library.list(options),
    recall: async (query) => (await recallTool(library).execute({ query }))[0].data,
    async sortIntoProjects(count) {
      for (const [at, { name }] of (await library.list()).entries())
        await library.update(name, { metadata: { project: at % count } });
    },
    remove: (name) => library.delete(name),
    async openChat(chatFileName, chat) {
      const service = await ChatService.create({
        chat,
        storage,
        chatFileName,
        last: 50,
        contextWindow: { maxTokens: 4000 },
      });
      return { shown: () => service.getSnapshot().messages, send: (text) => service.send({ text }) };
    },
  };
}
