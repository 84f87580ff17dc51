// Long turns, in chatkeep and in the AI SDK: one reply with many calls, and many steps of one call each.
import { callerOf } from '../support/browser.js';
import { bundled, moduleAt } from '../support/bundle.js';
import { interleaved } from '../support/figures.js';

export const routes = {
  '/benches/turns/ai-sdk.js': async (_, response) =>
    response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(await bundled(moduleAt('turns/ai-sdk.js'))),
};

const OURS = {
  inMemory: {},
  stored: { isStored: true },
};

export async function measure(page) {
  const call = callerOf(page, 'turns');
  function race(steps, calls, more) {
    const ours = Object.entries({ ...OURS, ...more }).map(([name, options]) => [
      name,
      () => call('turn', 'service', steps, calls, options),
    ]);
    return interleaved({ ...Object.fromEntries(ours), aiSdk: () => call('turn', 'ai-sdk', steps, calls) }, 5);
  }
  const parallel = { parallel: { isStored: true, toolExecution: 'parallel' } };
  const windowed = { windowed: { contextWindow: { maxTokens: 1000 } } };
  return {
    calls100: await race(1, 100, parallel),
    calls1000: await race(1, 1000, parallel),
    steps50: await race(50, 1, windowed),
    steps500: await race(500, 1, windowed),
  };
}
