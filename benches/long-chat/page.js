import { ChatService, DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { check } from '../support/check.js';
import { APP, chatFolder, fileOf, historyOf } from '../support/history.js';
import { mockModel, textReply } from '../support/model.js';

const storage = await new DBOPFS({ applicationId: APP }).readyPromise;
const library = new ChatLibrary(storage);
const model = mockModel([textReply(['Fine', ', thanks'])]);

const nameOf = (kind, length) => `${kind}-${length}.jsonl`;
const contender = (kind) => import(`../peers/contenders/${kind}.js`);

export async function fill(kind, length) {
  const text = fileOf(kind, historyOf(length));
  await storage.writeFile('chats', nameOf(kind, length), text);
  return text.length;
}

function memoryInUse() {
  globalThis.gc();
  return [globalThis.wasmBytes(), performance.memory.usedJSHeapSize];
}

/** The longest gap between the ticks of a timer is at least the longest task. */
async function observed(work) {
  const before = memoryInUse();
  let [longestTaskMs, last] = [0, performance.now()];
  function tick() {
    longestTaskMs = Math.max(longestTaskMs, performance.now() - last);
    last = performance.now();
  }
  const [start, timer] = [last, setInterval(tick, 1)];
  const result = await work();
  const ms = performance.now() - start;
  tick();
  clearInterval(timer);
  // The heap may shrink, as the page before the reload is collected.
  const [wasm, heap] = memoryInUse().map((bytes, at) => Math.max(0, bytes - before[at]));
  return { result, ms, longestTaskMs, memoryBytes: wasm + heap };
}

export async function open(kind, length) {
  const { open: openChat } = await contender(kind);
  const { result, ...figures } = await observed(() =>
    openChat({ settings: model.settings, chatFileName: nameOf(kind, length) }),
  );
  const start = performance.now();
  check(result.length() === length, 'the messages');
  return { ...figures, firstSnapshotMs: performance.now() - start };
}

export async function parseLines(kind, length) {
  const { result, ...figures } = await observed(async () => {
    const file = await (await (await chatFolder()).getFileHandle(nameOf(kind, length))).getFile();
    return (await file.text())
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
  });
  check(result.length >= length, 'the rows');
  return figures;
}

/** An app that shows version switchers asks for the versions of every message. */
export async function allVersions(length) {
  const service = await ChatService.create({ chat() {}, storage, chatFileName: nameOf('service', length) });
  const [{ messages }, start] = [service.getSnapshot(), performance.now()];
  check(
    messages.every(({ id }) => service.branches(id).length === 1),
    'the versions',
  );
  return { ms: performance.now() - start };
}

const histories = {};

export async function lastPage(kind, length) {
  const expected = (histories[length] ??= historyOf(length).slice(-50));
  const start = performance.now();
  const { messages } = await library.read(nameOf(kind, length), { last: 50 });
  const ms = performance.now() - start;
  check(
    expected.every(({ content }, at) => messages[at].content === content),
    'the page',
  );
  return { ms };
}

const chats = {};

/** From the reply's last byte until `send` resolves, with a subscriber. A service saves the question apart, which counts too. */
export async function saveTurn(kind, length, more) {
  const chatFileName = nameOf(kind, length);
  const chat = (chats[chatFileName] ??= await (
    await contender(kind)
  ).open({ settings: model.settings, chatFileName, more, show() {} }));
  // The garbage of the turn before is not this one's.
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 30));
  const [before, start] = [chat.length(), performance.now()];
  await chat.send('How are you?');
  const end = performance.now();
  check(chat.length() === before + 2 && chat.answer() === 'Fine, thanks', 'the turn');
  return { ms: end - model.lastReadAt + (chat.questionSavedAt ?? start) - start, wholeTurnMs: end - start };
}
