// The daily work, the same for every contender. Each function runs in a page that has just been loaded.
import { check } from '../support/check.js';
import { median } from '../support/figures.js';

const ANSWER = 'The tide turns at noon. '.repeat(20);
const model = async () => ({ message: { role: 'assistant', content: ANSWER } });
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The browser reports only tasks of more than 50 ms. */
let longestTask = 0;
new PerformanceObserver((tasks) => {
  for (const { duration } of tasks.getEntries()) longestTask = Math.max(longestTask, duration);
}).observe({ type: 'longtask' });

async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs `work` for each of `items`, each after `rest` milliseconds, and gives the median of the times. */
async function medianOf(items, rest, work) {
  const times = [];
  for (const item of items) times.push(await pause(rest).then(() => timed(() => work(item))));
  return median(times);
}

const openStore = async ({ code, name, isSealed }) => (await import(`/app/${code}.js`)).open(name, isSealed);

async function search(store, query) {
  const hits = await store.search(query);
  const hasWord = ({ snippet }) => query.split(' ').some((word) => snippet.includes(word));
  check(hits.length === 20 && hits.every(hasWord), `the hits for ${query}`);
}

async function send(chat) {
  await chat.send('When does the tide turn?');
  check(chat.shown().at(-1).content === ANSWER, 'the answer');
}

export async function importAll(contender, { chats, queries }) {
  const blob = await (await fetch(`/export/${chats}`)).blob();
  const importMs = await timed(async () => {
    const store = await openStore(contender);
    await store.importAll(blob);
    check((await store.list()).length === chats + 1, 'the list');
    await search(store, queries[0]);
  });
  await pause(100);
  return { importMs, longestTaskMs: longestTask };
}

export async function visit(contender, { queries, longTitle }) {
  let [store, list] = [];
  const startMs = await timed(async () => {
    store = await openStore(contender);
    list = await store.list();
    check((await store.read(list[0].name)).length >= 20, "the newest chat's end");
  });
  await pause(100);

  const firstSearchMs = await timed(() => search(store, queries[0]));
  const searchMs = await medianOf(queries.slice(1, -5), 20, (query) => search(store, query));

  const [long, short] = [
    list.find(({ title }) => title === longTitle),
    list.filter(({ title }) => title !== longTitle),
  ];
  const chat = await store.openChat(short[Math.floor(short.length / 2)].name, model);
  const turnMs = await medianOf(Array(21), 0, () => send(chat));
  const restedTurnMs = await medianOf(Array(5), 300, () => send(chat));
  const longChatMs = await medianOf(Array(5), 150, async () => send(await store.openChat(long.name, model)));

  let left = list.length;
  const deleteMs = await medianOf(short.slice(-5), 20, async ({ name }) => {
    await store.remove(name);
    check((await store.list()).length === --left, 'the list after a delete');
    await search(store, queries.at((left % 5) - 5));
  });
  // The next visit must not start with the long chat, which is the newest now.
  await send(chat);
  await pause(100);
  return {
    startMs,
    firstSearchMs,
    searchMs,
    turnMs,
    restedTurnMs,
    deleteMs,
    longChatMs,
    longestTaskMs: longestTask,
  };
}
