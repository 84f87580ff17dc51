// 10,000 turns on one chat in one page, with a subscriber.
import { callerOf } from '../support/browser.js';

const STEPS = 4;
const TURNS_EACH = 2500;

export async function measure(page) {
  const figures = {};
  for (const kind of ['session', 'service']) {
    await page.reload();
    figures[kind] = [];
    for (let step = 0; step < STEPS; step++) figures[kind].push(await callerOf(page, 'memory')('talk', kind, TURNS_EACH));
  }
  return figures;
}
