// Importing, backing up and listing many short chats, against the least that a browser must do for each.
import { callerOf } from '../support/browser.js';
import { interleaved, rounded } from '../support/figures.js';

const [FEW, MANY] = [500, 5000];

export async function measure(page) {
  const afterReload = (...args) => page.reload().then(() => callerOf(page, 'many-chats')(...args));
  async function compared(runs, rounds) {
    const figures = await interleaved(runs, rounds);
    const [first, second] = Object.values(figures);
    return { ...figures, ratio: rounded(first.ms / second.ms) };
  }
  const importing = await compared(
    { ours: () => afterReload('importChats', FEW), bare: () => afterReload('writeFiles', FEW) },
    3,
  );
  for (const count of [FEW, MANY]) await afterReload('fill', count);
  const backup = await compared(
    { ours: () => afterReload('backUp', FEW), bare: () => afterReload('readFiles', FEW) },
    5,
  );
  const list = (count) => afterReload('takeTurn', count).then(() => afterReload('list', count));
  const listing = await compared({ many: () => list(MANY), few: () => list(FEW) }, 7);
  return { importing, backup, listing };
}
