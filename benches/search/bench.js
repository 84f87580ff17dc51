// Whole questions, phrases and filters on the made-up chats of the benchmark `store`, beside SQLite's FTS5.
import { contenderRoutes } from '../store/contender-files.js';
import { exportOf } from '../store/data.js';
import { callerOf } from '../support/browser.js';
import { newProse } from '../support/prose.js';

const [CHATS, PROJECTS, QUERIES] = [2000, 10, 41];
const { bytes } = exportOf(CHATS);

export const routes = { ...contenderRoutes, '/export': (_, response) => response.end(bytes) };

export async function measure(page) {
  const [call, prose] = [callerOf(page, 'search'), newProse(5)];
  const many = (make) => Array.from({ length: QUERIES }, (_, at) => make(at));
  const questions = many(() => `${prose.text(prose.between(6, 14))}?`);
  const words = many((at) => `${prose.words[110 + at]} `);
  const phrases = many((at) => `"${prose.words[at % 7]} ${prose.words[20 + at]}"`);
  await call('load', '/export');
  await call('sortIntoProjects', PROJECTS);
  const filters = { where: { project: 3 }, from: 1.75e12 };
  return {
    question: await call('timed', questions, { match: 'any', limit: 10 }),
    phrase: await call('timed', phrases, {}),
    word: await call('timed', words, {}),
    filteredWord: await call('timed', words, filters, ['chatkeep']),
    filteredQuestion: await call('timed', questions, { match: 'any', limit: 10, ...filters }, ['chatkeep']),
    recallTool: await call('timed', questions, {}, ['chatkeep'], 'recall'),
    filteredList: await call(
      'timed',
      many((at) => ({ where: { project: at % PROJECTS }, limit: 50 })),
      {},
      ['chatkeep'],
      'listPage',
    ),
  };
}
