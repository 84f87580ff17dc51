// The list and the first search after a reload, against reading the same chats into MiniSearch.
import assert from 'node:assert/strict';
import { callerOf } from '../support/browser.js';
import { median } from '../support/figures.js';

const CHATS = 1000;
const MESSAGES_EACH = 100;

export async function measure(page) {
  const afterReload = (...args) => page.reload().then(() => callerOf(page, 'library')(...args));

  const { bytes, queries } = await afterReload('fill', CHATS, MESSAGES_EACH);
  const newestFirst = Array.from({ length: CHATS }, (_, at) => `chat-${CHATS - 1 - at}.jsonl`);
  const firstList = await afterReload('list');
  assert.equal(firstList.chatFilesRead, CHATS, 'the count of reads sees the catalogue being built');
  const firstSearch = await afterReload('searchLibrary', queries[0]);

  const rounds = [];
  for (const query of queries) {
    const list = await afterReload('list');
    const ours = await afterReload('searchLibrary', query);
    const theirs = await afterReload('searchMiniSearch', query);
    assert.deepEqual(list.names, newestFirst);
    assert.equal(list.chatFilesRead, 0);
    assert.notEqual(ours.found.length, 0);
    assert.deepEqual(ours.found, theirs.found);
    assert.equal(ours.shown, Math.min(20, ours.found.length));
    const [listMs, searchMs, miniSearchMs] = [list, ours, theirs].map(({ ms }) => Math.round(ms));
    rounds.push({
      query,
      matches: ours.found.length,
      chatFilesReadByList: list.chatFilesRead,
      listMs,
      searchMs,
      miniSearchMs,
    });
  }
  return {
    store: { chats: CHATS, messages: CHATS * MESSAGES_EACH, bytes },
    buildCatalogueMs: Math.round(firstList.ms),
    buildIndexMs: Math.round(firstSearch.ms),
    rounds,
    medianTimesSooner: Number(median(rounds.map(({ searchMs, miniSearchMs }) => miniSearchMs / searchMs)).toFixed(1)),
  };
}
