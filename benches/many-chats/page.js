// Runs in the page. Each of our timings includes loading the code that it needs.
import { conversation } from '../import/conversation.js';
import { check } from '../support/check.js';
import { chatFolder, fileOf } from '../support/history.js';
import { newProse } from '../support/prose.js';

const MESSAGES = 20;
const NEEDLE = 'quokka';

const storeOf = (count) => `chats-${count}`;

async function openLibrary(applicationId) {
  const [{ DBOPFS }, { ChatLibrary }] = await Promise.all([import('chatkeep'), import('chatkeep/library')]);
  return new ChatLibrary(new DBOPFS({ applicationId }));
}

/** The texts of each chat. Only the last message of all has the needle. */
function chatsOf(count) {
  const prose = newProse(5);
  const chats = Array.from({ length: count }, () =>
    Array.from({ length: MESSAGES }, (_, at) => prose.text(at % 2 ? prose.between(20, 80) : prose.between(5, 25))),
  );
  chats.at(-1)[MESSAGES - 1] += ` ${NEEDLE}`;
  return chats;
}

const exportOf = (count) =>
  new Blob([JSON.stringify(chatsOf(count).map((texts, at) => conversation(`c${at}`, texts[0], texts)))]);

async function timed(work) {
  const start = performance.now();
  const figures = await work(() => performance.now() - start);
  return { ms: performance.now() - start, ...figures };
}

export function importChats(count, applicationId = `new-${crypto.randomUUID()}`) {
  const file = exportOf(count);
  return timed(async (elapsed) => {
    const library = await openLibrary(applicationId);
    const [{ imported }, storedMs] = [await library.import(file), elapsed()];
    const [listed, listedMs] = [await library.list(), elapsed()];
    check(imported.length === count && listed.length === count, 'the list');
    check((await library.search(NEEDLE)).length === 1, 'the search');
    return { storedMs, listedMs };
  });
}

export function writeFiles(count) {
  const files = chatsOf(count).map((texts) =>
    fileOf(
      'service',
      texts.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content })),
    ),
  );
  return timed(async () => {
    const worker = new Worker(new URL('./bare-worker.js', import.meta.url));
    worker.postMessage(files);
    check((await new Promise((resolve) => (worker.onmessage = resolve))).data === count, 'the files');
  });
}

export const fill = (count) => importChats(count, storeOf(count));

export const backUp = (count) =>
  timed(async () => check((await (await openLibrary(storeOf(count))).export()).size > count * 1000, 'the backup'));

export const readFiles = (count) =>
  timed(async () => {
    let read = 0;
    for await (const handle of (await chatFolder(storeOf(count))).values())
      read += Number((await (await handle.getFile()).arrayBuffer()).byteLength > 0);
    check(read === count, 'the files');
  });

/** As people leave a store: after a turn, which no library has seen. */
export async function takeTurn(count) {
  const { ChatService, DBOPFS } = await import('chatkeep');
  const [storage, chat] = [
    new DBOPFS({ applicationId: storeOf(count) }),
    async () => ({ message: { content: 'Yes' } }),
  ];
  const names = await storage.getAllKeys('chats');
  const service = await ChatService.create({ chat, storage, chatFileName: names[Math.floor(Math.random() * count)] });
  await service.send({ text: 'Still there?' });
}

export const list = (count) =>
  timed(async () => check((await (await openLibrary(storeOf(count))).list()).length === count, 'the list'));
