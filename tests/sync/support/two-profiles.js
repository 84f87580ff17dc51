// Two Chromium profiles that sync through a real S3 server.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { s3 } from 'chatkeep/sync';
import { startBucket } from '../../../scripts/bucket/server.js';
import { useChromium } from '../../support/chromium.js';

/** Gives `run`, which calls a function in the page with the helpers of stores.js, `storage`, `library` and `sync`. */
export async function openDevice(page, options, storeOptions = {}) {
  const app = await page.evaluateHandle(
    async ([options, storeOptions]) => {
      const all = Object.assign(
        {},
        ...(await Promise.all(
          ['chatkeep', 'chatkeep/library', 'chatkeep/sync', '/tests/support/page/stores.js'].map(
            (name) => import(name),
          ),
        )),
      );
      const storage = new all.DBOPFS(storeOptions);
      const sync = await all.startSync({
        storage,
        remote: all.s3(options),
        encryption: { passphrase: 'correct horse' },
      });
      return { ...all, storage, sync, library: new all.ChatLibrary(storage), runs: [] };
    },
    [options, storeOptions],
  );
  return {
    page,
    run: (action, argument) => app.evaluate(action, argument),
    now: () => app.evaluate(({ sync }) => sync.now()),
  };
}

export const optionsOf = ({ endpoint, bucket, region, credentials }, prefix) => ({
  endpoint,
  bucket,
  region,
  credentials,
  prefix,
});

export async function objectsOf(remote) {
  const objects = new Map();
  for (let page = await remote.list('', {}); page.length > 0; page = await remote.list('', { after: page.at(-1) })) {
    for (const key of page) objects.set(key, Buffer.from((await remote.get(key)) ?? []));
  }
  return objects;
}

export function twoProfiles(server) {
  describe(`two Chromium profiles on ${server}`, { timeout: 900_000 }, () => {
    const profiles = [useChromium(), useChromium()];
    let bucket;
    before(async () => (bucket = await startBucket({ server })), { timeout: 900_000 });
    after(() => bucket?.stop());

    it('have the same chats through edits, approvals, a dead server, a closed tab and deletes', async (test) => {
      const options = optionsOf(bucket, 'users/1');
      const [laptop, phone] = [
        await openDevice(await profiles[0].openPage(test), options),
        await openDevice(await profiles[1].openPage(test), options, { encryption: { passphrase: 'of this device' } }),
      ];
      const contents = ({ run }) => run(({ contentsOf, storage }) => contentsOf(storage));
      async function exchange(...devices) {
        for (const { now } of devices) await now();
        assert.deepEqual(await contents(phone), await contents(devices[0] === phone ? devices[1] : devices[0]));
      }

      await laptop.run(async (app) => {
        const [service, session] = [
          (app.service = await app.serviceOn(app.storage, 'quokka.jsonl', app.runs)),
          await app.sessionOn(app.storage, 'wombat.jsonl', { memory: true }),
        ];
        await app.say(service, 'A quokka', 'quokka file');
        await service.edit(service.getSnapshot().messages[0].id, 'Another quokka');
        await app.say(session, 'My wombat');
        await session.settleMemory();
        await app.library.update('quokka.jsonl', { title: 'quokka title', metadata: { pinned: 'quokka' } });
      });
      await exchange(laptop, phone);
      const arrived = await phone.run(async (app) => {
        const service = (app.service = await app.serviceOn(app.storage, 'quokka.jsonl', app.runs));
        const { metadata } = (await app.library.list()).find(({ kind }) => kind === 'service');
        return [
          service.branches(service.getSnapshot().messages[0].id).length,
          metadata,
          await app.storage.getAllKeys('memories'),
        ];
      });
      assert.deepEqual(arrived, [2, { pinned: 'quokka' }, ['memory-wombat.jsonl']]);
      assert.deepEqual((await contents(phone))['quokka.jsonl'], {
        title: 'quokka title',
        texts: ['Another quokka', 're: Another quokka'],
        files: ['quokka file'],
      });

      // From here to the tool's result, nobody calls now().
      await laptop.run(({ say, service }) => say(service, 'pay the quokka'));
      const approve = ({ run }) =>
        run(({ service }) => Promise.all(service.pendingApprovals().map(({ id }) => service.approve(id))));
      await phone.run(({ eventually, service }) => eventually(() => service.pendingApprovals().length > 0));
      await Promise.all([laptop, phone].map(approve));
      for (const { run } of [laptop, phone])
        await run(({ eventually, service, textsOf }) => eventually(() => textsOf(service).at(-1) === 're: paid'));
      assert.equal((await Promise.all([laptop, phone].map(({ run }) => run(({ runs }) => runs)))).flat().length, 1);

      const say = ({ run }, text) =>
        run(async (app, text) => app.say(await app.sessionOn(app.storage, 'wombat.jsonl'), text), text);
      await say(laptop, 'Before the kill');
      await Promise.all([laptop.now().catch(() => undefined), bucket.kill()]);
      await say(phone, 'Without a server');
      assert.deepEqual(
        await phone.run(async ({ codeOf, sync }) => [await codeOf(sync.now()), sync.getSnapshot().error.code]),
        ['SYNC_UNREACHABLE', 'SYNC_UNREACHABLE'],
      );
      await bucket.restart();
      await exchange(laptop, phone, laptop);
      assert.deepEqual(
        (await contents(laptop))['wombat.jsonl'].texts.filter((_, at) => at % 2 === 0),
        ['My wombat', 'Before the kill', 'Without a server'],
      );

      const second = await openDevice(await profiles[0].openPage(test), options);
      await say(second, 'From a second tab');
      await exchange(second, phone);
      await laptop.page.close();
      await say(second, 'After the first tab');
      await exchange(second, phone);
      assert.equal((await contents(phone))['wombat.jsonl'].texts.length, 10);

      const objects = await objectsOf(s3(options));
      assert.ok(objects.size > 10);
      for (const word of ['quokka', 'wombat', 'jsonl', 'assistant', 'pinned', 'title', 'correct horse']) {
        assert.deepEqual(
          [...objects].filter(([key, bytes]) => key.includes(word) || bytes.includes(word)),
          [],
          word,
        );
      }
      await phone.run(async ({ library }) =>
        Promise.all((await library.list()).map(({ name }) => library.delete(name))),
      );
      await exchange(phone, second);
      assert.deepEqual(
        [await contents(second), [...(await objectsOf(s3(options))).keys()].filter((key) => key.includes('/chats/'))],
        [{}, []],
      );
    });

    it('stay empty after an erase in another tab, which ends their sync and their writing', async (test) => {
      const [options, store] = [
        optionsOf(bucket, 'users/2'),
        { applicationId: 'erased', encryption: { passphrase: 'own' } },
      ];
      const tabs = [];
      for (const name of ['a', 'b']) {
        const tab = await openDevice(await profiles[0].openPage(test), options, store);
        await tab.run(
          async (app, name) => app.say((app.service = await app.serviceOn(app.storage, name)), 'One'),
          name,
        );
        await tab.now();
        tabs.push(tab);
      }
      await tabs[1].run(({ DBOPFS }) => DBOPFS.erase({ applicationId: 'erased' }));
      for (const { run } of tabs) {
        await run(({ eventually, sync }) => eventually(() => sync.getSnapshot().status === 'stopped'));
        assert.equal(await run(({ codeOf, say, service }) => codeOf(say(service, 'Two'))), 'APP_DATA_ERASED');
      }
      assert.equal(await tabs[0].run(({ DBOPFS }) => new DBOPFS({ applicationId: 'erased' }).count('chats')), 0);
    });
  });
}
