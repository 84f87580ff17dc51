import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { BROWSERS } from './browsers.js';
import { Ledger } from './ledger.js';
import { backendsOf, newRig, timeout } from './rig.js';

const QUOTA = 10 * 2 ** 20;
const BALLAST = QUOTA * 0.4;
const ANSWER = 400_000;

/** More than would fit, and all plain. */
const IDS = Array.from({ length: 60 }, (_, turn) => `full.${turn * 3}`);

describe('with the quota full', () => {
  for (const browser of BROWSERS.filter(({ hasQuotaSetting }) => hasQuotaSetting)) {
    for (const backend of backendsOf(browser)) {
      for (const kind of ['session', 'service']) {
        it(
          `a ${kind}'s turn fails, and the chat goes on once there is room, in ${browser.name} on ${backend}`,
          { timeout },
          async (test) => {
            const rig = await newRig(test, browser, backend);
            if (!rig) return;
            const chat = { kind, name: 'chat.jsonl', size: ANSWER };
            const ledger = new Ledger(chat);
            const tab = await rig.launch({ quota: QUOTA });
            await tab.run('addBallast', BALLAST);
            await tab.run('keep', chat);

            const { contexts, failure, message } = await tab.run('takeTurns', IDS);
            assert.equal(failure, 'QuotaExceededError', message);
            assert.ok(contexts.length > 0, 'no turn fitted');
            for (const id of IDS.slice(0, contexts.length)) ledger.resolved.add(id);
            const { rows, damage } = await tab.run('load', chat);
            ledger.check(rows);
            // Of the failed turn, only a service's question may be there.
            assert.ok(rows.length - 2 * contexts.length <= Number(kind === 'service'));
            assert.deepEqual(damage, []);
            assert.deepEqual(await tab.run('shown'), rows);

            await tab.run('dropBallast');
            // Chromium's IndexedDB goes on counting what was deleted, so there the room must come from elsewhere.
            if (browser.name === 'Chromium' && backend === 'indexeddb') await rig.setQuota(2 * QUOTA);
            await tab.run('resume');
            assert.equal((await tab.run('takeTurns', ['room.0'])).message, undefined);
            ledger.resolved.add('room.0');
            ledger.check((await tab.run('load', chat)).rows);
            test.diagnostic(JSON.stringify({ turnsThatFitted: contexts.length }));
          },
        );
      }
    }
  }
});
