// One turn on a model that lives in the page, and answers at once.
import { check } from '../support/check.js';

const PARAMETERS = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };

const eventOf = (delta, reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`;

/** Takes a turn of `steps` replies with `calls` calls each, and then the answer. */
export async function turn(contender, steps, calls, options = {}) {
  const { open } = await import(`./${contender}.js`);
  let [requests, sentBytes, ran] = [0, 0, 0];
  async function fetch(_, { body }) {
    sentBytes += body.length;
    const step = requests++;
    const callOf = (index) => ({
      index,
      id: `c${step}_${index}`,
      type: 'function',
      function: { name: 'count', arguments: `{"n":${index}}` },
    });
    const events =
      step < steps
        ? [
            ...Array.from({ length: calls }, (_, at) => eventOf({ tool_calls: [callOf(at)] })),
            eventOf({}, 'tool_calls'),
          ]
        : [eventOf({ content: 'Done' }), eventOf({}, 'stop')];
    return new Response(`${events.join('')}data: [DONE]\n\n`, { headers: { 'Content-Type': 'text/event-stream' } });
  }
  const tool = { parameters: PARAMETERS, execute: ({ n }) => `${n} of ${++ran}` };
  const send = await open({ baseURL: `${location.origin}/v1`, fetch }, tool, options);
  const start = performance.now();
  const answer = await send('Count');
  const ms = performance.now() - start;
  check(answer === 'Done' && ran === steps * calls, `${contender} ran ${ran} calls and answered "${answer}"`);
  return { ms, sentBytes };
}
