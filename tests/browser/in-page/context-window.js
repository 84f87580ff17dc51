import { assert } from 'chai';
import { PersistentAIChatSession } from 'chatkeep';
import { assertRefused, openChat } from '../../support/page/chat.js';
import { throws } from '../../support/page/failures.js';
import { assistant, contents, say, user } from '../../support/page/messages.js';
import { mockTransport, says } from '../../support/page/wire.js';

/** With it, a message costs 100 tokens. */
const countTokens = async () => 96;

async function ask({ session }, ...questions) {
  for (const question of questions) await session.stream(say(question));
}

describe('contextWindow', () => {
  it('is checked at once', () => {
    const maxTokens = 100;
    const bad = [
      7,
      {},
      { maxTokens: 0 },
      { maxTokens: '9' },
      { maxTokens, countTokens: 1 },
      { maxTokens, summarize: 'yes' },
      { maxTokens, extra: 1 },
    ];
    for (const contextWindow of bad) throws(() => new PersistentAIChatSession({ contextWindow }), TypeError);
  });

  it('trims what an injected function gets, by an async count, and not the stored chat', async () => {
    const chat = await openChat({ contextWindow: { maxTokens: 600, countTokens } });
    await ask(chat, '1', '2', '3', '4');
    assert.deepEqual(contents(chat.lastSent()), ['3', 'ok', '4']);
    assert.lengthOf(await chat.rows(), 8);
    assert.lengthOf(await chat.session.history(), 8);
  });

  it('fails a turn whose count is no number', async () => {
    const chat = await openChat({ contextWindow: { maxTokens: 600, countTokens: () => NaN } });
    await assertRefused(chat, (session) => session.send(say('Hi')), TypeError);
  });

  it('gives summarize what left and the turn’s signal, and stores no summary', async () => {
    const given = [];
    const summarize = async (dropped) => (given.push(dropped), 'We counted.');
    const chat = await openChat({ contextWindow: { maxTokens: 600, countTokens, summarize } });
    await ask(chat, '1', '2', '3');
    const { signal } = new AbortController();
    await chat.session.send({ ...say('4'), signal });
    assert.deepEqual(given, [
      { summary: null, messages: [user('1'), assistant('ok'), user('2'), assistant('ok')], signal },
    ]);
    assert.match(chat.lastSent()[0].content, /We counted\.$/);
    assert.notInclude(await chat.file(), 'counted');
  });

  it('trims and tries once more when the transport reports an overflow', async () => {
    const overflow = new Response('{"error":{"code":"context_length_exceeded"}}', { status: 400 });
    const { ai, sent } = mockTransport([says('a'), says('b'), overflow, says('c')]);
    const chat = await openChat({ ai, contextWindow: { maxTokens: 5000, countTokens } });
    await ask(chat, '1', '2', '3');
    assert.deepEqual(
      sent.map(({ body }) => body.messages.length),
      [1, 3, 5, 3],
    );
    assert.deepEqual(contents(await chat.rows()), ['1', 'a', '2', 'b', '3', 'c']);
  });
});
