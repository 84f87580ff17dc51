// What encryption costs: opening 10,000 messages and saving a turn, on a sealed store beside a plain one.
import { callerOf } from '../support/browser.js';
import { interleaved, rounded } from '../support/figures.js';

export async function measure(page) {
  const call = callerOf(page, 'sealing');
  async function compared(run, rounds) {
    const { plain, sealed } = await interleaved({ plain: () => run('plain'), sealed: () => run('sealed') }, rounds);
    return { plainMs: plain.ms, sealedMs: sealed.ms, ratio: rounded(sealed.ms / plain.ms) };
  }
  for (const form of ['plain', 'sealed']) await call('fill', form);
  const figures = {};
  for (const kind of ['session', 'service']) {
    const opening = await compared((form) => page.reload().then(() => call('open', form, kind)), 15);
    figures[kind] = { opening, saving: await compared((form) => call('saveTurn', form, kind), 61) };
  }
  return {
    ...figures,
    unlocking: await interleaved({ passphrase: () => page.reload().then(() => call('unlock')) }, 3),
  };
}
