import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { assertOpenedWhole, assertWentOn, recordings } from '../support/released.js';
import { serveSiteFor } from '../support/site.js';

// These three run in the page.

async function putBack(text) {
  const { fromJson, writeOrigin } = await import('/raw-store.js');
  await writeOrigin(fromJson(text).origin);
}

async function openAndGoOn({ text, backend, isSealed, isBackup }) {
  const [{ fixedKey, open }, { goOn }, { fromJson }] = await Promise.all([
    import('/used-store.js'),
    import('/going-on.js'),
    import('/raw-store.js'),
  ]);
  const { backup, objects } = fromJson(text);
  if (isBackup) {
    await (await open(backend)).library.import(new Blob([backup]), { encryption: await fixedKey() });
  }
  return goOn((other) => open(other ?? backend, isSealed && !isBackup), isBackup ? undefined : objects);
}

async function look({ backend, isSealed }) {
  const { open, view } = await import('/used-store.js');
  return view(await open(backend, isSealed));
}

describe('what a release stored', { timeout: 600_000 }, () => {
  const { openPage } = useChromium();

  for (const recording of recordings('opfs', 'indexeddb')) {
    const { file, backend, text, seen } = recording;

    async function openOrigin(test) {
      const page = await openPage(test, await serveSiteFor(test));
      await page.evaluate(putBack, text);
      return page;
    }

    for (const chosen of [backend, 'auto']) {
      it(`in ${file} opens whole on ${chosen}, and goes on`, async (test) => {
        assertOpenedWhole(
          await (await openOrigin(test)).evaluate(openAndGoOn, { ...recording, backend: chosen }),
          seen,
        );
      });
    }

    it(`in ${file} can be read at a full quota, and goes on once there is room`, async (test) => {
      const page = await openOrigin(test);
      const [devTools, { origin }] = [await page.context().newCDPSession(page), new URL(page.url())];
      await devTools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 1 });
      assert.deepEqual(await page.evaluate(look, recording), seen);
      await devTools.send('Storage.overrideQuotaForOrigin', { origin });
      await page.reload();
      assertOpenedWhole(await page.evaluate(openAndGoOn, recording), seen);
    });

    it(`in the backup of ${file} is restored whole, but for its right to run a call`, async (test) => {
      const outcome = await (
        await openPage(test, await serveSiteFor(test))
      ).evaluate(openAndGoOn, { ...recording, isBackup: true });
      const { messages, ...rest } = outcome.before;
      assert.deepEqual(
        [{ ...rest, messages: messages.slice(0, seen.messages.length) }, outcome.runs],
        [{ ...seen, approvals: [] }, []],
      );
      assertWentOn(outcome, seen);
    });
  }
});
