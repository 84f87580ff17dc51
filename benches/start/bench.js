// Cold start: from the first import until a durable chat is open, with nothing cached.
import { callerOf } from '../support/browser.js';
import { interleaved } from '../support/figures.js';

export async function measure(page) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Network.enable');
  await devtools.send('Network.setCacheDisabled', { cacheDisabled: true });
  const start = (entry, className) => () => page.reload().then(() => callerOf(page, 'start')('open', entry, className));
  const pairs = ['chatkeep', 'chatkeep/slim'].flatMap((entry) =>
    ['PersistentAIChatSession', 'ChatService'].map((className) => [entry, className]),
  );
  return interleaved(Object.fromEntries(pairs.map((pair) => [pair.join(' '), start(...pair)])), 9);
}
