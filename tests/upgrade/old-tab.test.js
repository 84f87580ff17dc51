// A tab that is still on the last release shares a store with one that has upgraded it.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { serveBothReleases } from './support/site.js';

describe('a tab on the last release', { timeout: 600_000 }, () => {
  const { openPage } = useChromium();

  /** `run` gets the helpers of stores.js and used-store.js, and the open store. */
  async function openTab(test, url, options) {
    const page = await openPage(test, url);
    const app = await page.evaluateHandle(async ({ backend, isSealed }) => {
      const [helpers, used] = await Promise.all([import('/stores.js'), import('/used-store.js')]);
      const store = await used.open(backend, isSealed);
      return { ...helpers, ...used, ...store, store };
    }, options);
    return (action) => app.evaluate(action);
  }

  for (const options of ['opfs', 'indexeddb'].flatMap((backend) =>
    [false, true].map((isSealed) => ({ backend, isSealed })),
  )) {
    it(`does an upgraded ${options.isSealed ? 'sealed' : 'plain'} store on ${options.backend} no harm`, async (test) => {
      const site = await serveBothReleases(test);
      const old = await openTab(test, `${site}/old`, options);
      await old(async (app) => {
        await app.use(app.store);
        for (const name of ['kept', 'deleted', 'erased'])
          await app.say((app[name] = await app.serviceOn(app.storage, name)), `In ${name}`, 'shared file');
      });
      const seen = await old(({ view, store }) => view(store));
      const current = await openTab(test, site, options);
      assert.deepEqual(await current(({ view, store }) => view(store)), seen);
      await current(async ({ library, say, serviceOn, storage }) => {
        await say(await serviceOn(storage, 'new'), 'Made by the new tab', 'shared file');
        await library.setTitle('new', 'New title');
        await library.search('shared');
      });

      const outcome = await old(async ({ codeOf, deleted, library, say, serviceOn, storage }) => {
        // A chat that was open during the upgrade refuses a write, and must be opened again.
        const outcome = await codeOf(deleted.chat().user('Late'));
        const [kept, erased] = [await serviceOn(storage, 'kept'), await serviceOn(storage, 'erased')];
        await Promise.all([library.list(), library.search('shared')]);
        await library.delete('deleted');
        await erased.erase(erased.getSnapshot().messages[0].id);
        await say(await serviceOn(storage, 'old'), 'Made by the old tab', 'old file');
        await library.setTitle('old', 'Old title');
        await kept.chat().user('Added by the old tab');
        await library.list();
        return outcome;
      });
      assert.equal(outcome, 'AI_CHAT_TRANSACTION_SETTLED');

      const everything = async ({ contentsOf, library, storage }) => {
        const { kept, deleted, erased, old, new: made } = await contentsOf(storage);
        const found = async (query) => (await library.search(query)).map(({ name }) => name).sort();
        return {
          kept,
          deleted,
          erased: erased.texts,
          old,
          made,
          found: [await found('shared'), await found('old tab')],
        };
      };
      const expected = {
        kept: { title: 'In kept', texts: ['In kept', 're: In kept', 'Added by the old tab'], files: ['shared file'] },
        deleted: undefined,
        erased: ['re: In erased'],
        old: { title: 'Old title', texts: ['Made by the old tab', 're: Made by the old tab'], files: ['old file'] },
        made: { title: 'New title', texts: ['Made by the new tab', 're: Made by the new tab'], files: ['shared file'] },
        found: [
          ['kept', 'new'],
          ['kept', 'old', 'old'],
        ],
      };
      assert.deepEqual(await current(everything), expected);
      const later = await openTab(test, site, options);
      assert.deepEqual(await later(everything), expected);
      assert.deepEqual((await later(({ view, store }) => view(store))).attachments, seen.attachments);
    });
  }
});
