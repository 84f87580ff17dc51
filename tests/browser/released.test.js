import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { projectPath, serveSiteFor } from '../support/site.js';

/** Runs in the page. */
async function openAndGoOn({ recorded, backend, isBackup }) {
  const [{ open, view, runs }, { fromJson, writeOrigin }] = await Promise.all([
    import('/used-store.js'),
    import('/raw-store.js'),
  ]);
  const { origin, backup } = fromJson(recorded);
  if (!isBackup) await writeOrigin(origin);
  const store = await open(backend);
  if (isBackup) await store.library.import(new Blob([backup]));
  const before = await view(store);

  const [service, session] = [await store.service(), await store.session()];
  for (const { id } of service.pendingApprovals()) await service.approve(id);
  await service.send({ text: 'And now?' });
  await session.send({ message: { content: 'Still there?' } });
  return { before, runs, after: await view(await open(backend)) };
}

describe('what a release stored', () => {
  const { openPage } = useChromium();

  for (const file of readdirSync(projectPath('tests/fixtures/released')).filter((name) => name.startsWith('origin-'))) {
    const recorded = readFileSync(projectPath(`tests/fixtures/released/${file}`), 'utf8');
    const { seen } = JSON.parse(recorded);
    const run = async (test, options) =>
      (await openPage(test, await serveSiteFor(test))).evaluate(openAndGoOn, { recorded, ...options });
    const backend = file.includes('opfs') ? 'opfs' : 'indexeddb';

    function assertWentOn({ after }) {
      assert.deepEqual(after.messages.slice(0, seen.messages.length), seen.messages);
      assert.deepEqual([after.messages.at(-2).content, after.messages.at(-1).role], ['And now?', 'assistant']);
      assert.deepEqual(
        [after.attachments, after.damage, after.transcript.slice(0, -2)],
        [seen.attachments, [], seen.transcript],
      );
    }

    for (const chosen of [backend, 'auto']) {
      it(`in ${file} opens whole on ${chosen}, and goes on`, async (test) => {
        assert.deepEqual(
          [seen.messages.filter(({ branches }) => branches.length > 1).length, seen.approvals.length, typeof seen.note],
          [2, 1, 'string'],
        );
        const outcome = await run(test, { backend: chosen });
        assert.deepEqual([outcome.before, outcome.runs], [seen, [{ euros: 12 }]]);
        assertWentOn(outcome);
      });
    }

    it(`in the backup of ${file} is restored whole, but for its right to run a call`, async (test) => {
      const outcome = await run(test, { backend, isBackup: true });
      const { messages, ...rest } = outcome.before;
      assert.deepEqual(
        [{ ...rest, messages: messages.slice(0, seen.messages.length) }, outcome.runs],
        [{ ...seen, approvals: [] }, []],
      );
      assertWentOn(outcome);
    });
  }
});
