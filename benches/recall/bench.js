// How much of the evidence for a question is in its first ten hits, beside SQLite's FTS5: `npm run bench -- recall <folder>`.
//
// Each JSON file in the folder is one store: `{ chats: [{ messages: [{ id, content }] }], questions: [{ question, evidence }] }`,
// where `evidence` has the ids of the messages that answer the question.
import { readFileSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { conversation } from '../import/conversation.js';
import { contenderRoutes } from '../store/contender-files.js';
import { callerOf } from '../support/browser.js';
import { rounded } from '../support/figures.js';

const OPTIONS = { match: 'any', limit: 10 };
/** The questions are timed on this many chats, which are the folder's over and over. */
const TIMED_CHATS = 2000;
const TIMED_QUESTIONS = 200;

export const needsFolder = true;

const exports = new Map();
export const routes = {
  ...contenderRoutes,
  '/export': ({ url }, response) => response.end(exports.get(basename(url))),
};

/** Each message gets a second of its own, by which a hit is known in both contenders. The chats have no titles. */
const secondsOf = (chat) => 1.7e9 + chat * 1e5;
const exportOf = (chats) =>
  JSON.stringify(
    chats.map(({ messages }, at) =>
      conversation(
        `c${at}`,
        '',
        messages.map(({ content }) => content),
        secondsOf(at),
      ),
    ),
  );

const mean = (numbers) => rounded(numbers.reduce((sum, number) => sum + number) / numbers.length);

export async function measure(page, folder) {
  const call = callerOf(page, 'search');
  async function load(name, chats) {
    exports.set(name, exportOf(chats));
    await page.reload();
    await call('load', `/export/${name}`);
  }
  const files = readdirSync(folder).filter((name) => name.endsWith('.json'));
  if (files.length === 0) throw new Error(`${folder} has no JSON file`);
  const sets = files.map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')));

  const [shares, byFile] = [{ chatkeep: [], sqlite: [] }, {}];
  for (const [at, { chats, questions }] of sets.entries()) {
    await load(String(at), chats);
    const timeOf = new Map(
      chats.flatMap(({ messages }, chat) => messages.map(({ id }, place) => [id, (secondsOf(chat) + place) * 1000])),
    );
    const found = await call(
      'found',
      questions.map(({ question }) => question),
      OPTIONS,
    );
    byFile[files[at]] = {};
    for (const [name, all] of Object.entries(shares)) {
      const own = questions.map(
        ({ evidence }, at) =>
          evidence.filter((id) => found[name][at].includes(timeOf.get(id))).length / evidence.length,
      );
      all.push(...own);
      byFile[files[at]][name] = mean(own);
    }
  }

  const [chats, questions] = [sets.flatMap((set) => set.chats), sets.flatMap((set) => set.questions)];
  const step = Math.ceil(questions.length / TIMED_QUESTIONS);
  await load(
    'all',
    Array.from({ length: TIMED_CHATS }, (_, at) => chats[at % chats.length]),
  );
  return {
    questions: questions.length,
    recallAtTen: { chatkeep: mean(shares.chatkeep), sqlite: mean(shares.sqlite) },
    byFile,
    time: await call(
      'timed',
      questions.filter((_, at) => at % step === 0).map(({ question }) => question),
      OPTIONS,
    ),
  };
}
