import { check } from '../support/check.js';
import { chatFolder, historyOf } from '../support/history.js';
import { mockModel, piecesOf, textReply } from '../support/model.js';

const [question, answer] = historyOf(2).map(({ content }) => content);
const model = mockModel([textReply(piecesOf(answer, 20))]);
let chat;
let turns = 0;

export async function talk(kind, count) {
  const chatFileName = `${kind}.jsonl`;
  // As a chat of this length would be: no model takes all of it.
  const more = { contextWindow: { maxTokens: 8000 } };
  chat ??= await (
    await import(`../peers/contenders/${kind}.js`)
  ).open({ settings: model.settings, chatFileName, more, show() {} });
  for (const goal = turns + count; turns < goal; turns++) await chat.send(question);
  check(chat.length() === 2 * turns && chat.answer() === answer, 'the chat');
  // Wasm objects are freed by finalizers, which run after a collection.
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 100));
  globalThis.gc();
  const { size } = await (await (await chatFolder()).getFileHandle(chatFileName)).getFile();
  return { turns, fileBytes: size, wasmBytes: globalThis.wasmBytes(), heapBytes: performance.memory.usedJSHeapSize };
}
