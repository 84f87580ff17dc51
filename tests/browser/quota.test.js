import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { openChatIn } from '../support/chat-tab.js';
import { useChromium } from '../support/chromium.js';
import { contents, say } from '../support/page/messages.js';
import { serveSiteFor } from '../support/site.js';

// Chromium reserves a mebibyte for each open file, so a smaller quota fails every write.
const QUOTA = 4_000_000;
const TOO_MUCH = 'x'.repeat(QUOTA + 1);

describe('past the quota', { timeout: 120_000 }, () => {
  const { openPage } = useChromium();

  /** A chat of one turn, on an origin of its own with little room. */
  async function openCrampedChat(test) {
    const origin = await serveSiteFor(test);
    const page = await openPage(test, origin);
    const devTools = await page.context().newCDPSession(page);
    await devTools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: QUOTA });
    const tab = await openChatIn(page, { applicationId: 'cramped' });
    assert.deepEqual(await tab.send(say('One')), { retained: true });
    return { ...tab, before: await tab.file() };
  }

  it('a turn fails, leaves the file as it was, and the next one works', async (test) => {
    const tab = await openCrampedChat(test);
    assert.equal((await tab.send(say(TOO_MUCH))).name, 'QuotaExceededError');
    assert.equal(await tab.file(), tab.before);
    await tab.send(say('Two'));
    assert.deepEqual(contents(await tab.history()), ['One', 'ok', 'Two', 'ok']);
    assert.deepEqual(contents(await tab.rows()), ['One', 'ok', 'Two', 'ok']);
  });

  it('replacing a value fails, and keeps the old one', async (test) => {
    const tab = await openCrampedChat(test);
    const replace = ({ storage, session }, text) =>
      storage.set('chats', session.fileName, text).catch((error) => error.name);
    assert.equal(await tab.run(replace, TOO_MUCH), 'QuotaExceededError');
    assert.equal(await tab.file(), tab.before);
    assert.deepEqual(await tab.run(({ storage }) => storage.getAllKeys('chats')), ['chat.jsonl']);
  });
});
