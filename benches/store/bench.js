// An app's daily work on its chats, beside SQLite and Dexie. `CONTENDERS=slim,sqlite` picks some.
import { basename } from 'node:path';
import { callerOf } from '../support/browser.js';
import { medians } from '../support/figures.js';
import { contenderRoutes } from './contender-files.js';
import { LONG_TITLE, exportOf } from './data.js';

const CONTENDERS = {
  slim: { code: 'slim', chats: 2000 },
  embedded: { code: 'embedded', chats: 2000 },
  sealed: { code: 'slim', chats: 2000, isSealed: true },
  sqlite: { code: 'sqlite', chats: 2000 },
  dexie: { code: 'dexie', chats: 2000 },
  tenfold: { code: 'slim', chats: 20_000 },
};
const chosen = Object.entries(CONTENDERS).filter(([name]) => process.env.CONTENDERS?.split(',').includes(name) ?? true);

const [IMPORTS, VISITS] = [Number(process.env.IMPORTS ?? 3), Number(process.env.VISITS ?? 7)];

const exports = new Map(Array.from(new Set(chosen.map(([, { chats }]) => chats)), (chats) => [chats, exportOf(chats)]));

export const routes = {
  ...contenderRoutes,
  '/export': ({ url }, response) => response.end(exports.get(Number(basename(url))).bytes),
};

/** Runs `work` for each contender in turn, round after round, and gives their samples. */
async function inRounds(page, work, roundsOf, nameOf) {
  const samples = Object.fromEntries(chosen.map(([name]) => [name, []]));
  for (let round = 0; round < Math.max(...chosen.map(([name]) => roundsOf(name))); round++) {
    for (const [name, { chats, ...contender }] of chosen.filter(([name]) => round < roundsOf(name))) {
      // SQLite's files must be closed before the next page can open them.
      await page.reload().then(() => page.waitForTimeout(500));
      const data = { chats, queries: exports.get(chats).queries, longTitle: LONG_TITLE };
      samples[name].push(await callerOf(page, 'store')(work, { ...contender, name: nameOf(name, round) }, data));
    }
  }
  return samples;
}

export async function measure(page) {
  const imports = await inRounds(
    page,
    'importAll',
    (name) => (name === 'tenfold' ? 1 : IMPORTS),
    (name, round) => `${name}-${round}`,
  );
  const visits = await inRounds(
    page,
    'visit',
    () => VISITS + 1,
    (name) => `${name}-0`,
  );
  function figuresOf(name) {
    // The first visit is a warm-up.
    const samples = [imports[name], visits[name].slice(1)];
    const { longestTaskMs, ...times } = Object.assign({}, ...samples.map(medians));
    return {
      ...times,
      longestTaskMs: Math.max(longestTaskMs, ...samples.flat().map((sample) => sample.longestTaskMs)),
    };
  }
  return Object.fromEntries(chosen.map(([name]) => [name, figuresOf(name)]));
}
