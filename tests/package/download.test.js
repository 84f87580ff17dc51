import assert from 'node:assert/strict';
import { it } from 'node:test';
import { filesOfApp, gzipped, total } from '../../benches/download/size.js';

/** Just above today's sizes, so that growth is a decision. Lower them when the sizes fall. */
const BUDGETS = { session: 363_000, service: 370_000 };

for (const [frontEnd, budget] of Object.entries(BUDGETS)) {
  it(`a minimal app on the ${frontEnd} downloads at most ${budget} bytes, gzipped`, async () => {
    const size = total(await filesOfApp(frontEnd), gzipped);
    assert.ok(size <= budget, `it is ${size}`);
  });
}
