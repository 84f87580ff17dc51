// Devices and a remote of the last release, which upgrade one by one.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { startBucket } from '../../scripts/bucket/server.js';
import { useChromium } from '../support/chromium.js';
import { optionsOf } from '../sync/support/two-profiles.js';
import { serveBothReleases } from './support/site.js';

describe('sync that the last release began', { timeout: 900_000 }, () => {
  const { openPage } = useChromium();
  let bucket;
  before(async () => (bucket = await startBucket()), { timeout: 900_000 });
  after(() => bucket?.stop());

  /** Each site is an origin of its own, and so a device. Its store and its remote have an ideographic space in their secret. */
  async function openApp(test, url, space = '\u3000') {
    const page = await openPage(test, url);
    const app = await page.evaluateHandle(
      async ([options, encryption]) => {
        const modules = ['chatkeep', 'chatkeep/library', 'chatkeep/sync', '/stores.js'].map((name) => import(name));
        const all = Object.assign({}, ...(await Promise.all(modules)));
        const storage = new all.DBOPFS({ encryption });
        async function exchange() {
          const sync = await all.startSync({ storage, remote: all.s3(options), encryption });
          return all.codeOf(sync.now()).finally(() => sync.stop());
        }
        const turn = async (name, ...rest) => all.say(await all.serviceOn(storage, name), ...rest);
        return { ...all, storage, library: new all.ChatLibrary(storage), exchange, turn };
      },
      [optionsOf(bucket, 'users/1'), { passphrase: `correct${space}horse` }],
    );
    const run = (action) => app.evaluate(action);
    return {
      page,
      run,
      exchange: () => run(({ exchange }) => exchange()),
      contents: () => run(({ contentsOf, storage }) => contentsOf(storage)),
    };
  }

  it('carries over whole, with what was unsent, and a device that is behind loses nothing', async (test) => {
    const sites = [await serveBothReleases(test), await serveBothReleases(test), await serveBothReleases(test)];
    const [oldLaptop, oldPhone] = [await openApp(test, `${sites[0]}/old`), await openApp(test, `${sites[1]}/old`)];
    const exchange = async (...apps) => {
      for (const app of apps) assert.equal(await app.exchange(), 'resolved');
    };
    await oldLaptop.run(async ({ library, say, sessionOn, storage, turn }) => {
      for (const name of ['kept', 'deleted', 'deleted unsent', 'deleted behind'])
        await turn(name, `In ${name}`, `${name} file`);
      await turn('call', 'pay');
      const session = await sessionOn(storage, 'session', { memory: true });
      await say(session, 'My wombat');
      await session.settleMemory();
      await library.update('kept', { title: 'Old title', metadata: { pinned: true } });
    });
    await exchange(oldLaptop, oldPhone);
    await oldLaptop.run(({ library }) => library.delete('deleted'));
    await exchange(oldLaptop);
    await oldLaptop.run(async ({ library, turn }) => {
      await turn('kept', 'Unsent on the laptop', 'unsent file');
      await library.delete('deleted unsent');
    });
    await oldPhone.run(async ({ library, say, sessionOn, storage }) => {
      await say(await sessionOn(storage, 'session'), 'Unsent on the phone');
      await library.setTitle('kept', 'Title from the phone');
      await library.delete('deleted behind');
    });

    await oldLaptop.page.close();
    const laptop = await openApp(test, sites[0]);
    await exchange(laptop);
    const before = await oldPhone.contents();
    assert.deepEqual([await oldPhone.exchange(), await oldPhone.contents()], ['SYNC_NEWER_VERSION', before]);
    await oldPhone.run(({ turn }) => turn('late', 'Made while locked out'));
    await oldPhone.page.close();

    const [phone, newcomer] = [await openApp(test, sites[1]), await openApp(test, sites[2], ' ')];
    await exchange(phone, laptop, newcomer);
    const turns = (...texts) => texts.flatMap((text) => [text, `re: ${text}`]);
    for (const app of [laptop, phone, newcomer]) {
      assert.deepEqual(await app.contents(), {
        kept: {
          title: 'Title from the phone',
          texts: turns('In kept', 'Unsent on the laptop'),
          files: ['kept file', 'unsent file'],
        },
        call: { title: 'pay', texts: ['pay', ''], files: [] },
        session: { title: 'My wombat', texts: turns('My wombat', 'Unsent on the phone'), files: [] },
        late: { title: 'Made while locked out', texts: turns('Made while locked out'), files: [] },
      });
      const rest = await app.run(async ({ library, storage }) => [
        (await library.list()).find(({ name }) => name === 'kept').metadata,
        await storage.getAllKeys('memories'),
      ]);
      assert.deepEqual(rest, [{ pinned: true }, ['memory-session']]);
    }

    const runs = await phone.run(async ({ eventually, exchange, serviceOn, storage, textsOf }) => {
      const runs = [];
      const service = await serviceOn(storage, 'call', runs);
      await service.approve(service.pendingApprovals()[0].id);
      await exchange();
      await eventually(() => textsOf(service).at(-1) === 're: paid');
      return runs;
    });
    assert.deepEqual(runs, ['call']);
    await laptop.page.close();
    assert.deepEqual(Object.keys(await (await openApp(test, sites[0], ' ')).contents()).length, 4);
  });
});
