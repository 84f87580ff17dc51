// Runs in the page. Each timing includes loading the code that it needs.

const APP = 'bench';

async function openLibrary() {
  const [{ DBOPFS }, { ChatLibrary }] = await Promise.all([import('/dist/index.js'), import('/dist/library.js')]);
  const storage = new DBOPFS({ applicationId: APP });
  return { storage, library: new ChatLibrary(storage) };
}

/** Half are sessions and half services. Resolves the size of their files, and three queries. */
export async function fill(chats, messagesEach) {
  const { newProse } = await import('../support/prose.js');
  const [{ storage }, prose] = [await openLibrary(), newProse(1)];
  let bytes = 0;
  const writes = Array.from({ length: chats }, (_, chat) => {
    const rows = Array.from({ length: messagesEach }, (_, at) => {
      const said = at % 2 ? { role: 'assistant', content: prose.text(prose.between(20, 80)) } : { role: 'user', content: prose.text(prose.between(5, 25)) };
      const time = 1.7e12 + chat * 1e6 + at;
      return chat % 2 ? { ...said, timestamp: time } : { type: 'message', id: `m${at}`, parent: at ? `m${at - 1}` : null, ...said, createdAt: time };
    });
    if (chat % 2 === 0) rows.unshift({ format: 'chatkeep-service', version: 1, sessionId: `s${chat}` });
    const text = rows.map((row) => `${JSON.stringify(row)}\n`).join('');
    bytes += text.length;
    return storage.writeFile('chats', `chat-${chat}.jsonl`, text);
  });
  await Promise.all(writes);
  const { words } = prose;
  return { bytes, queries: [words[2000], `${words[150]} ${words[300].slice(0, 4)}`, `${words[20]} ${words[900]}`] };
}

export async function list() {
  // The OPFS back end reads a file through `slice`, on this thread.
  const read = new Set();
  File.prototype.slice = function (...range) {
    if (this.name.endsWith('.jsonl')) read.add(this.name);
    return Blob.prototype.slice.apply(this, range);
  };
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
  let folder = await navigator.storage.getDirectory();
  for (const name of ['apps', APP, 'chats']) folder = await folder.getDirectoryHandle(name);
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
