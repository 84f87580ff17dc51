import { assert } from 'chai';
import { assertEmpty, assertRefused, openChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { answer, call, calling, contents, say, toolResult, user } from '../../support/page/messages.js';

const listeners = { addEventListener() {}, removeEventListener() {} };

describe('bad input to send and stream', () => {
  const cases = {
    nothing: undefined,
    null: null,
    'a bare string': 'Hi',
    'no message': {},
    'both message and messages': { ...say('Hi'), ...answer(toolResult('a')) },
    'an unknown key': { ...say('Hi'), temperature: 1 },
    'a message that is a string': { message: 'Hi' },
    'a message that is a class instance': { message: Object.assign(new Date(), { content: 'Hi' }) },
    'no content': { message: {} },
    'blank content': say(' \n\t\u00a0\ufeff'),
    'numeric content': say(7),
    'the assistant role': say('Hi', { role: 'assistant' }),
    'the system role': say('Hi', { role: 'system' }),
    'a persist that is no boolean': say('Hi', { persist: 0 }),
    'a tool_call_id on a user message': say('Hi', { tool_call_id: 'a' }),
    'an empty batch': answer(),
    'a batch that is no array': { messages: toolResult('a') },
    'a user message in a batch': answer(user('Hi')),
    'a request that is no record': { ...say('Hi'), request: [] },
    'a response that is no record': { ...say('Hi'), response: true },
    'a response.persist that is no boolean': { ...say('Hi'), response: { persist: 1 } },
    'a signal without listeners': { ...say('Hi'), signal: { aborted: false } },
    'a signal whose aborted is no boolean': { ...say('Hi'), signal: { aborted: 0, ...listeners } },
  };
  for (const [what, input] of Object.entries(cases)) {
    it(`rejects ${what}`, async () => {
      const chat = await openChat();
      await rejects(chat.session.send(input), TypeError);
      await rejects(chat.session.stream(input), TypeError);
      assert.isEmpty(chat.requests);
      await assertEmpty(chat);
    });
  }
});

describe('a bad tool result', () => {
  const cases = {
    'no tool_call_id': { role: 'tool', content: 'x' },
    'no role, in a batch': { tool_call_id: 'a', content: 'x' },
    'a blank tool_call_id': toolResult(' '),
    'blank content': toolResult('a', { content: ' ' }),
    'a blank summary': toolResult('a', { message: ' ' }),
    'a name that is no text': toolResult('a', { name: 7 }),
    'a status that is no text': toolResult('a', { status: true }),
  };
  for (const [what, result] of Object.entries(cases)) {
    it(`is refused for ${what}`, async () => {
      const chat = await openChat({ replies: [calling(call('a', 'Port A'))] });
      await chat.session.send(say('Swim?'));
      await assertRefused(chat, (session) => session.send(answer(result)), TypeError);
    });
  }
});

describe('good input', () => {
  it('keeps text exactly', async () => {
    const [question, text] = ['  Hi\r\n\u0000\u2028 ⛵ ', '\n "Ahoy" \\ \t'];
    const chat = await openChat({ replies: [text] });
    await chat.session.send(say(question));
    assert.deepEqual(chat.lastSent(), [user(question)]);
    assert.deepEqual(contents(await (await chat.reopen()).session.transcript()), [question, text]);
  });

  it('may have a null signal, or one of its own making', async () => {
    const { session } = await openChat();
    for (const signal of [null, { aborted: false, ...listeners }]) {
      assert.isTrue((await session.send({ ...say('Hi'), signal })).retained);
    }
  });

  it('is read at the call, so later changes to it do not count', async () => {
    const chat = await openChat();
    const input = say('Hi');
    const turn = chat.session.send(input);
    input.message.content = 'Changed';
    await turn;
    assert.deepEqual(chat.lastSent(), [user('Hi')]);
  });

  it('is left as the caller made it', async () => {
    const { session } = await openChat();
    const make = () => ({ ...say('Hi', { persist: true, extra: [1] }), request: { seed: 1 } });
    const input = make();
    await session.send(input);
    assert.deepEqual(input, make());
  });
});
