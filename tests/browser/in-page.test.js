// Runs every suite in in-page/. `SUITES=memory,router` picks those whose names contain a word.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { describe, it } from 'node:test';
import { useChromium } from '../support/chromium.js';
import { runInPage } from '../support/in-page.js';
import { projectPath, serveSiteFor } from '../support/site.js';

const DIRECTORY = 'tests/browser/in-page';

/** These depend on the back end, and run on IndexedDB too. */
const OF_STORAGE = /^(damage|durable-|entity-saving|erasure|older-rows|released-|stored-|unfinished-)/;

const words = (process.env.SUITES ?? '').split(',');
const suites = readdirSync(projectPath(DIRECTORY)).filter(
  (name) => name.endsWith('.js') && words.some((word) => name.includes(word)),
);
assert.notEqual(suites.length, 0, `No suite in ${DIRECTORY} matches SUITES.`);

describe('in one page', () => {
  const { openPage } = useChromium();

  for (const suite of suites) {
    for (const query of OF_STORAGE.test(suite) ? ['', '?backend=indexeddb'] : ['']) {
      it(suite + query, { timeout: 300_000 }, async (test) => {
        const page = await openPage(test, `${await serveSiteFor(test)}/${query}`);
        await runInPage(test, page, `/${DIRECTORY}/${suite}`);
      });
    }
  }
});
