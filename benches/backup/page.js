// Runs in the page. Our timing includes loading the code.
import { conversation } from '../import/conversation.js';
import { check } from '../support/check.js';
import { APP, chatFolder } from '../support/history.js';
import { newProse } from '../support/prose.js';

const MESSAGES = 20;

async function openLibrary() {
  const [{ DBOPFS }, { ChatLibrary }] = await Promise.all([import('chatkeep'), import('chatkeep/library')]);
  return new ChatLibrary(new DBOPFS({ applicationId: APP }));
}

async function timed(work) {
  const start = performance.now();
  await work();
  return { ms: performance.now() - start };
}

export async function fill(count) {
  const prose = newProse(5);
  const textOf = (_, at) => prose.text(at % 2 ? prose.between(20, 80) : prose.between(5, 25));
  const chats = Array.from({ length: count }, (_, at) =>
    conversation(`c${at}`, 'A chat', Array.from({ length: MESSAGES }, textOf)),
  );
  await (await openLibrary()).import(new Blob([JSON.stringify(chats)]));
}

export const backUp = (count) =>
  timed(async () => check((await (await openLibrary()).export()).size > count * 1000, 'the backup'));

export const readFiles = (count) =>
  timed(async () => {
    let read = 0;
    for await (const handle of (await chatFolder()).values())
      read += Number((await (await handle.getFile()).arrayBuffer()).byteLength > 0);
    check(read === count, 'the files');
  });
