// Dexie with strict durability. MiniSearch is loaded and filled at the first search, and kept up to date after it.
import Dexie from 'dexie';
import { inBatches, turnsIn } from './rows.js';

export async function open(name) {
  const db = new Dexie(name, { chromeTransactionDurability: 'strict' });
  db.version(1).stores({ chats: 'name, updatedAt', messages: '++id, [chat+id]' });
  const messagesOf = (chat) => db.messages.where('[chat+id]').between([chat, Dexie.minKey], [chat, Dexie.maxKey]);
  const read = async (chat) => (await messagesOf(chat).reverse().limit(50).toArray()).reverse();
  let index;

  async function buildIndex() {
    const [{ default: MiniSearch }, messages] = await Promise.all([import('minisearch'), db.messages.toArray()]);
    const built = new MiniSearch({ fields: ['content'] });
    built.addAll(messages);
    return built;
  }

  async function save(message) {
    await db.transaction('rw', db.chats, db.messages, () =>
      Promise.all([db.messages.add(message), db.chats.update(message.chat, { updatedAt: message.createdAt })]),
    );
    index?.add(message);
  }

  return {
    importAll: (blob) =>
      inBatches(blob, (batch) =>
        db.transaction('rw', db.chats, db.messages, () =>
          Promise.all([
            db.chats.bulkAdd(batch.map(({ chat }) => chat)),
            db.messages.bulkAdd(batch.flatMap(({ messages }) => messages)),
          ]),
        ),
      ),
    list: async () => (await db.chats.orderBy('updatedAt').toArray()).reverse(),
    read,
    async search(query) {
      index ??= await buildIndex();
      const hits = index
        .search(query, { combineWith: 'AND', prefix: (_, at, terms) => at === terms.length - 1 })
        .slice(0, 20);
      const messages = await db.messages.bulkGet(hits.map(({ id }) => id));
      return messages.map(({ chat, content }, at) => {
        const start = Math.max(0, content.indexOf(hits[at].terms[0]) - 40);
        return { name: chat, snippet: content.slice(start, start + 160) };
      });
    },
    async remove(chat) {
      const ids = await db.transaction('rw', db.chats, db.messages, async () => {
        const keys = await messagesOf(chat).primaryKeys();
        await Promise.all([db.messages.bulkDelete(keys), db.chats.delete(chat)]);
        return keys;
      });
      index?.discardAll(ids);
    },
    openChat: async (chat, model) => turnsIn(chat, await read(chat), save, model),
  };
}
