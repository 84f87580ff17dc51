// 10,000 turns on one chat in one page, with a subscriber. Nothing is timed, so the two front ends run at once.
import { callerOf } from '../support/browser.js';

const STEPS = 4;
const TURNS_EACH = 2500;

export async function measure(first) {
  async function talkIn(kind) {
    const page = await first.context().newPage();
    await page.goto(first.url());
    const steps = [];
    while (steps.length < STEPS) steps.push(await callerOf(page, 'memory')('talk', kind, TURNS_EACH));
    return steps;
  }
  const [session, service] = await Promise.all(['session', 'service'].map(talkIn));
  return { session, service };
}
