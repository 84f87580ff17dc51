import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { describe, it } from 'node:test';
import { chatRoute } from '../../examples/ai-sdk-route/route.js';
import { button, send, shows, texts, useExample } from './support/example.js';
import { modelOf, partsOf } from './support/stock-route.js';

describe('the example over an AI SDK route', () => {
  const example = useExample('ai-sdk-route');

  it('keeps an approval through a reload, and picks up a reply after a reload in its middle', async (test) => {
    const [refunded, prompts, gate] = [[], [], new EventEmitter()];
    async function* answer() {
      const [start, first, ...rest] = partsOf('The money');
      yield* [start, first];
      await once(gate, 'go');
      yield { ...first, delta: ' is on its way.' };
      await once(gate, 'go');
      yield* rest;
    }
    const replies = [partsOf(['refund']), answer(), partsOf('You are welcome.')];
    const model = modelOf(async ({ prompt }) => ({ stream: ReadableStream.from(replies[prompts.push(prompt) - 1]) }));
    const route = chatRoute(model, (order) => (refunded.push(order), `Order ${order} is refunded.`));
    const { page } = await example.open(test, { '/api/chat': route });

    await send(page, 'Refund order 7');
    await texts(page, 'legend', 'Refund order 7?');
    await page.reload();
    await texts(page, 'legend', 'Refund order 7?');
    assert.deepEqual(refunded, []);

    await button(page, 'Approve').click();
    await texts(page, '[aria-busy] > p', 'The money');
    await page.reload();
    await texts(page, '[aria-busy] > p', 'The money');
    gate.emit('go');
    await texts(page, '[aria-busy] > p', 'The money is on its way.');
    gate.emit('go');
    await texts(page, '[aria-busy] > p');

    const turn = ['Refund order 7', 'Order 7 is refunded.', 'The money is on its way.'];
    await shows(page, ...turn);
    await page.reload();
    await send(page, 'Thanks');
    await shows(page, ...turn, 'Thanks', 'You are welcome.');
    assert.deepEqual([refunded, prompts.length, await page.getByRole('alert').count()], [[7], 3, 0]);
    assert.deepEqual(
      prompts[2].map(({ role }) => role),
      ['user', 'assistant', 'tool', 'assistant', 'user'],
    );
    assert.equal(prompts[2][0].content[0].text, 'You help with orders.');
  });
});
