// What goes wrong around a store: a stopped tab, a dead worker, cleared site data, a full quota and races.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { serveSiteFor } from '../support/site.js';

describe('a store', { timeout: 240_000 }, () => {
  const { openPage } = useChromium();

  /** Its globals are `storage`, `library`, the helpers of stores.js, and `onWrite`, which hears each write to the worker. */
  async function openTab(test, origin) {
    const page = await openPage(test, origin);
    await page.evaluate(async () => {
      const modules = [
        'chatkeep',
        'chatkeep/library',
        '/tests/support/page/stores.js',
        '/tests/support/page/every-file.js',
      ];
      const all = Object.assign({}, ...(await Promise.all(modules.map((name) => import(name)))));
      const storage = new all.DBOPFS();
      globalThis.app = { ...all, storage, library: new all.ChatLibrary(storage) };
      const { postMessage } = Worker.prototype;
      Worker.prototype.postMessage = function (message) {
        postMessage.call(this, message);
        // The store's first method is `commit`.
        if (message.method === 'serve' && message.args[1] === 0) globalThis.app.onWrite?.(this);
      };
      await storage.readyPromise;
    });
    const app = await page.evaluateHandle('app');
    return { page, run: (action, argument) => app.evaluate(action, argument) };
  }

  it('is listed, searched, exported and deleted from while another tab is stopped in a write', async (test) => {
    const origin = await serveSiteFor(test);
    const [stopped, other] = [await openTab(test, origin), await openTab(test, origin)];
    const opened = stopped.page.waitForEvent('dialog');
    await stopped.run(async (app) => {
      const service = await app.serviceOn(app.storage, 'a.jsonl');
      await app.say(service, 'Hello');
      app.onWrite = () => ((app.onWrite = undefined), setTimeout(() => confirm('Sure?')));
      setTimeout(() => app.say(service, 'Again', 'its file'), 50);
    });
    const dialog = await opened;
    const found = await other.run(async (app) => {
      const { library, storage } = app;
      const service = await app.serviceOn(storage, 'b.jsonl');
      await app.say(service, 'Other', 'a file');
      await service.erase(service.getSnapshot().messages[0].id);
      const found = [
        (await library.list()).length,
        (await library.search('hello')).length,
        (await library.export()).size > 0,
      ];
      await Promise.all([library.delete('a.jsonl'), library.delete('b.jsonl')]);
      return [...found, await library.list()];
    });
    await dialog.dismiss();
    assert.deepEqual(found, [2, 2, true, []]);
  });

  const deaths = {
    'without an event': (app) => (app.onWrite = (worker) => ((app.onWrite = undefined), worker.terminate())),
    'after its flush': (app) =>
      (app.onWrite = (worker) => (
        (app.onWrite = undefined),
        (worker.onmessage = () => worker.onerror(new ErrorEvent('error')))
      )),
  };
  for (const [how, arrange] of Object.entries(deaths)) {
    it(`saves a turn once when its worker dies ${how}`, async (test) => {
      const { run } = await openTab(test, await serveSiteFor(test));
      await run(async (app) => app.say((app.session = await app.sessionOn(app.storage, 'a.jsonl')), 'One'));
      await run(arrange);
      const texts = await run(
        async ({ say, session, sessionOn, storage, textsOf }) => (
          await say(session, 'Two'),
          textsOf(await sessionOn(storage, 'a.jsonl'))
        ),
      );
      assert.deepEqual(texts, ['One', 're: One', 'Two', 're: Two']);
    });
  }

  it('lists, searches and keeps a sealed store open after its worker has died', async (test) => {
    const { run } = await openTab(test, await serveSiteFor(test));
    const found = await run(async (app) => {
      const storage = new app.DBOPFS({ applicationId: 'sealed', encryption: await app.newKey() });
      const [library, service] = [new app.ChatLibrary(storage), await app.serviceOn(storage, 'a.jsonl')];
      await app.say(service, 'One');
      await Promise.all([library.search('one'), storage.changeKey(await app.newKey())]);
      app.onWrite = (worker) => ((app.onWrite = undefined), worker.onerror(new ErrorEvent('error')));
      await app.say(service, 'Two');
      return [(await app.contentsOf(storage))['a.jsonl'].texts, (await library.search('two')).length];
    });
    assert.deepEqual(found, [['One', 're: One', 'Two', 're: Two'], 2]);
  });

  it('lists no chat once the site data is cleared', async (test) => {
    const origin = await serveSiteFor(test);
    const { page, run } = await openTab(test, origin);
    await run(async ({ storage, library }) => {
      // Enough that a look at every file is put off.
      for (let at = 0; at < 150; at += 1)
        await storage.set('chats', `${at}.jsonl`, '{"role":"user","content":"Hi"}\n', true);
      await library.list();
    });
    await (
      await page.context().newCDPSession(page)
    ).send('Storage.clearDataForOrigin', { origin, storageTypes: 'all' });
    assert.deepEqual(await run(({ library }) => library.list()), []);
  });

  it('keeps no attachment of a message that did not fit', async (test) => {
    const origin = await serveSiteFor(test);
    const { page, run } = await openTab(test, origin);
    await (
      await page.context().newCDPSession(page)
    ).send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 10 << 20 });
    const outcome = await run(async ({ codeOf, placesMentioning, say, serviceOn, storage }) => {
      const files = [1, 2, 3].map((number) => `private ${number}`.padEnd(4 << 20));
      return [
        await codeOf(say(await serviceOn(storage, 'a.jsonl'), 'See', ...files)),
        await placesMentioning(storage, 'private'),
      ];
    });
    assert.deepEqual(outcome, ['QuotaExceededError', []]);
  });

  it('keeps a message with all of its attachments, or nothing, when a delete meets it', async (test) => {
    const { run } = await openTab(test, await serveSiteFor(test));
    for (let delay = 0; delay < 20; delay += 1) {
      const [chats, left] = await run(async (app, delay) => {
        const service = await app.serviceOn(app.storage, 'a.jsonl');
        if (delay % 2) await app.say(service, 'First');
        const written = new Promise((resolve) => (app.onWrite = () => setTimeout(resolve, delay)));
        const deleted = written.then(() => app.library.delete('a.jsonl'));
        await Promise.all([
          app.codeOf(app.say(service, 'See', 'private 1', 'private 2', 'private 3', 'private 4')),
          deleted,
        ]);
        const found = [await app.contentsOf(app.storage), await app.placesMentioning(app.storage, 'private')];
        await app.library.delete('a.jsonl');
        return found;
      }, delay);
      assert.deepEqual(
        chats['a.jsonl']?.files ?? left,
        chats['a.jsonl'] ? [1, 2, 3, 4].map((number) => `private ${number}`) : [],
      );
    }
  });

  it('refuses a chat of so many tiny values that they would not fit in memory, and the others go on', async (test) => {
    const { run } = await openTab(test, await serveSiteFor(test));
    const outcomes = await run(async ({ codeOf, say, serviceOn, sessionOn, storage }) => {
      const row = (id) =>
        `{"type":"message","id":"m${id}","parent":null,"role":"user","content":"x","createdAt":1,"later":[${'[0],'.repeat(300_000)}0]}\n`;
      await storage.writeFile(
        'chats',
        'big.jsonl',
        new Blob([
          '{"format":"chatkeep-service","version":1,"sessionId":"s"}\n',
          ...Array.from({ length: 50 }, (_, id) => row(id)),
        ]),
      );
      return [
        await codeOf(serviceOn(storage, 'big.jsonl')),
        await codeOf(say(await sessionOn(storage, 'a.jsonl'), 'One')),
      ];
    });
    assert.deepEqual(outcomes, ['AI_CHAT_LIMIT_EXCEEDED', 'resolved']);
  });
});
