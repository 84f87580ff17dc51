// A chat of 100,000 messages: opening it, reading its last page, and saving a turn.
import { callerOf } from '../support/browser.js';
import { interleaved } from '../support/figures.js';

const LENGTHS = { short: 100, long: 100_000 };

export async function measure(page) {
  const call = callerOf(page, 'long-chat');
  const afterReload = (...args) => page.reload().then(() => call(...args));
  const atEachLength = (work, kind, more) =>
    Object.fromEntries(Object.entries(LENGTHS).map(([name, length]) => [name, () => call(work, kind, length, more)]));
  const figures = {};
  for (const kind of ['session', 'service']) {
    await call('fill', kind, LENGTHS.short);
    const fileBytes = await call('fill', kind, LENGTHS.long);
    const opening = await interleaved(
      {
        ours: () => afterReload('open', kind, LENGTHS.long),
        parse: () => afterReload('parseLines', kind, LENGTHS.long),
      },
      9,
    );
    await page.reload();
    figures[kind] = {
      fileBytes,
      opening,
      lastPage: await interleaved(atEachLength('lastPage', kind), 41),
      saving: await interleaved(atEachLength('saveTurn', kind), 31),
    };
    await page.reload();
    figures[kind].underWindow = await interleaved(
      atEachLength('saveTurn', kind, { contextWindow: { maxTokens: 4000 } }),
      31,
    );
  }
  figures.service.allVersions = await afterReload('allVersions', LENGTHS.long);
  return figures;
}
