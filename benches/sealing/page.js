import { ChatService, DBOPFS, PersistentAIChatSession, openAICompatible } from 'chatkeep';
import { check } from '../support/check.js';
import { fileOf, historyOf } from '../support/history.js';
import { mockModel, textReply } from '../support/model.js';

const LENGTH = 10_000;

const key = await crypto.subtle.importKey('raw', new Uint8Array(32), 'AES-GCM', false, ['encrypt', 'decrypt']);
const stores = {
  plain: new DBOPFS({ applicationId: 'plain' }),
  sealed: new DBOPFS({ applicationId: 'sealed', encryption: { key } }),
};
await Promise.all(Object.values(stores).map(({ readyPromise }) => readyPromise));
const model = mockModel([textReply(['Fine', ', thanks'])]);
const chats = {};

function openChat(form, kind) {
  const options = {
    ai: openAICompatible({ ...model.settings, model: 'bench-1' }),
    storage: stores[form],
    chatFileName: `${kind}.jsonl`,
  };
  return kind === 'session'
    ? PersistentAIChatSession.create({ ...options, memory: false })
    : ChatService.create(options);
}

/** Enough of a back end to write new files quickly, each as a list of its writes. */
function scratch(files) {
  const sizes = new Map();
  async function read(path, start, end) {
    const parts = [];
    let at = sizes.get(path);
    for (let index = files.get(path).length - 1; at > start; at -= parts[0].length)
      parts.unshift(files.get(path)[index--]);
    return new Uint8Array(await new Blob(parts).slice(start - at, end - at).arrayBuffer());
  }
  return {
    connect: async () => crypto.randomUUID(),
    open: async (path) =>
      files.has(path) ? { size: sizes.get(path), lastModified: 0, read: (start, end) => read(path, start, end) } : null,
    async write(path, at, bytes) {
      if (at === 0) files.set(path, []);
      files.get(path).push(bytes);
      sizes.set(path, at + bytes.length);
    },
    list: async () => null,
    createDirectory() {},
    async rename(from, to) {
      for (const map of [files, sizes]) map.set(to, map.get(from)).delete(from);
    },
    remove: async (path) => files.delete(path),
  };
}

/** A write at a time, as a chat grows, since a sealed file's pieces follow its writes. They are then copied into OPFS. */
export async function fill(form) {
  const files = new Map();
  const storage = new DBOPFS({
    applicationId: form,
    backend: scratch(files),
    encryption: form === 'sealed' ? { key } : null,
  });
  for (const [kind, step] of [
    ['session', 2],
    ['service', 1],
  ]) {
    const lines = fileOf(kind, historyOf(LENGTH)).split(/(?<=\n)/);
    for (let at = 0; at < lines.length; at += step)
      await storage.set('chats', `${kind}.jsonl`, lines.slice(at, at + step).join(''), true);
  }
  await storage.getAll('chats');
  for (const [path, parts] of files) {
    const names = ['apps', ...path.split('/')];
    let folder = await navigator.storage.getDirectory();
    for (const name of names.slice(0, -1)) folder = await folder.getDirectoryHandle(name, { create: true });
    await new Blob(parts)
      .stream()
      .pipeTo(await (await folder.getFileHandle(names.at(-1), { create: true })).createWritable());
  }
}

export async function open(form, kind) {
  const start = performance.now();
  const chat = await openChat(form, kind);
  check(chat.getSnapshot().messages.length === LENGTH, 'the messages');
  return { ms: performance.now() - start };
}

/** From the reply's last byte until `send` resolves. A service saves the question apart, which counts too. */
export async function saveTurn(form, kind) {
  const chat = (chats[form + kind] ??= await openChat(form, kind));
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 30));
  const start = performance.now();
  if (kind === 'service') await chat.chat().user('How are you?');
  const asking = performance.now() - start;
  await (kind === 'service' ? chat.send() : chat.stream({ message: { content: 'How are you?' } }));
  const ms = performance.now() - model.lastReadAt + asking;
  check(chat.getSnapshot().messages.at(-1).content === 'Fine, thanks', 'the turn');
  return { ms };
}

export async function unlock() {
  const start = performance.now();
  await new DBOPFS({ applicationId: 'locked', encryption: { passphrase: 'correct horse' } }).readyPromise;
  return { ms: performance.now() - start };
}
