import * as chatkeep from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { holdTurn } from './turn.js';

/** Holds a turn, restores its backup into another store, and gives what that one lists and finds. */
export async function restoreTurn(backend) {
  const [from, to] = ['backed-up', 'restored'].map((applicationId) => new chatkeep.DBOPFS({ applicationId, backend }));
  await holdTurn(chatkeep, from);
  const library = new ChatLibrary(to);
  await library.import(await new ChatLibrary(from).export());
  return {
    titles: (await library.list()).map(({ title }) => title),
    snippets: (await library.search('got')).map(({ snippet }) => snippet),
  };
}
