import { assert } from 'chai';
import { BACKEND, writeText } from '../../support/page/disk.js';
import { placesMentioning } from '../../support/page/every-file.js';
import { uniqueApplicationId } from '../../support/page/opfs.js';
import { assertOpensWhole } from '../../support/page/released-store.js';
import { newKey } from '../../support/page/stores.js';

const files = await (await fetch('/tests/fixtures/released/store.json')).json();

describe('a store of version 0.1', () => {
  for (const isSealed of [false, true]) {
    it(`opens whole and goes on${isSealed ? ', sealed' : ''}`, async () => {
      const storage = await assertOpensWhole(files, writeText, {
        applicationId: uniqueApplicationId(),
        backend: BACKEND,
        encryption: isSealed ? await newKey() : null,
      });
      assert.deepEqual(await placesMentioning(storage, 'scan'), []);
    });
  }
});
