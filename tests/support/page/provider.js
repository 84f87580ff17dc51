import { reply } from './messages.js';

/**
 * A chat function that plays `steps` in order, then answers 'ok'. A string is a reply's text, an
 * Error is thrown, a function is given the request, and anything else is the reply itself.
 */
export function scriptedProvider(steps = []) {
  const remaining = [...steps];
  const requests = [];
  async function provider(request) {
    requests.push(request);
    const step = remaining.length > 0 ? remaining.shift() : 'ok';
    if (typeof step === 'function') return step(request);
    if (step instanceof Error) throw step;
    return typeof step === 'string' ? reply(step) : step;
  }
  return { provider, requests };
}
