// Runs in the page. Each timing includes loading the code that it needs.
import { APP, chatFolder, fileOf } from '../support/history.js';
import { newProse } from '../support/prose.js';

async function openLibrary() {
  const [{ DBOPFS }, { ChatLibrary }] = await Promise.all([import('chatkeep'), import('chatkeep/library')]);
  const storage = new DBOPFS({ applicationId: APP });
  return { storage, library: new ChatLibrary(storage) };
}

/** Half are sessions and half services. Resolves the size of their files, and three queries. */
export async function fill(chats, messagesEach) {
  const [{ storage }, prose] = [await openLibrary(), newProse(1)];
  let bytes = 0;
  const writes = Array.from({ length: chats }, (_, chat) => {
    const messages = Array.from({ length: messagesEach }, (_, at) =>
      at % 2
        ? { role: 'assistant', content: prose.text(prose.between(20, 80)) }
        : { role: 'user', content: prose.text(prose.between(5, 25)) },
    );
    const text = fileOf(chat % 2 ? 'session' : 'service', messages, 1.7e12 + chat * 1e6);
    bytes += text.length;
    return storage.writeFile('chats', `chat-${chat}.jsonl`, text);
  });
  await Promise.all(writes);
  const { words } = prose;
  return { bytes, queries: [words[2000], `${words[150]} ${words[300].slice(0, 4)}`, `${words[20]} ${words[900]}`] };
}

export async function list() {
  // The OPFS back end reads a file through one of these, on this thread.
  const read = new Set();
  for (const method of ['slice', 'arrayBuffer']) {
    File.prototype[method] = function (...range) {
      if (this.name.endsWith('.jsonl')) read.add(this.name);
      return Blob.prototype[method].apply(this, range);
    };
  }
  const start = performance.now();
  const chats = await (await openLibrary()).library.list();
  return { ms: performance.now() - start, names: chats.map(({ name }) => name), chatFilesRead: read.size };
}

export async function searchLibrary(query) {
  const start = performance.now();
  const { library } = await openLibrary();
  const best = await library.search(query);
  const ms = performance.now() - start;
  const all = await library.search(query, { limit: 1e6 });
  return { ms, shown: best.length, found: all.map(({ name, messageId }) => `${name} ${messageId}`).sort() };
}

/** Reads the files straight from OPFS, all at once, which is the quickest that an app could. */
export async function searchMiniSearch(query) {
  const start = performance.now();
  const { default: MiniSearch } = await import('../node_modules/minisearch/dist/es/index.js');
  const folder = await chatFolder();
  const index = new MiniSearch({ fields: ['content'] });
  async function add(handle) {
    let offset = 0;
    for (const line of (await (await handle.getFile()).text()).trimEnd().split('\n')) {
      const { id = offset, content } = JSON.parse(line);
      if (content) index.add({ id: `${handle.name} ${id}`, content });
      offset += line.length + 1;
    }
  }
  await Promise.all((await Array.fromAsync(folder.values())).map(add));
  const all = index.search(query, { combineWith: 'AND', prefix: (_, at, terms) => at === terms.length - 1 });
  return { ms: performance.now() - start, found: all.map(({ id }) => id).sort() };
}
