import { assert } from 'chai';
import { assertEmpty, openChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { assistant, call, calling, completion, reply, say, untimed, user } from '../../support/page/messages.js';
import { stubClock } from '../../support/page/stubs.js';

async function resultOf(response) {
  const { session } = await openChat({ replies: [response] });
  return session.send(say('Hi'));
}

function itRefuses(cases, code) {
  for (const [what, response] of Object.entries(cases)) {
    it(`is refused for ${what}`, async () => {
      const chat = await openChat({ replies: [() => response] });
      await rejects(chat.session.send(say('Hi')), code);
      await assertEmpty(chat);
    });
  }
}

describe('a { message } reply', () => {
  it('gives a result of exactly the documented fields', async () => {
    stubClock(5000);
    const facts = {
      provider: 'local',
      model: 'tiny',
      done: false,
      doneReason: 'length',
      promptEvalCount: 3,
      evalCount: 0,
    };
    const response = { ...reply('Ahoy', { mood: { calm: true } }), ...facts, usage: {} };
    assert.deepEqual(await resultOf(response), {
      ...facts,
      message: assistant('Ahoy', { mood: { calm: true }, timestamp: 5000 }),
      providerResponse: response,
      retained: true,
    });
  });

  it('needs nothing but content', async () => {
    const result = await resultOf({ message: { content: 'Ahoy' } });
    assert.include(result, {
      provider: null,
      model: null,
      done: true,
      doneReason: null,
      promptEvalCount: null,
      evalCount: null,
    });
    assert.equal(result.message.role, 'assistant');
  });

  it('is handed back untouched, beside a copy of its message', async () => {
    const make = () => reply('Ahoy', { name: 'srv', mood: { calm: true } });
    const response = make();
    const result = await resultOf(response);
    result.message.mood.calm = false;
    assert.strictEqual(result.providerResponse, response);
    assert.deepEqual(response, make());
  });

  it('is done by truthiness', async () => {
    assert.isTrue((await resultOf({ ...reply('x'), done: 'yes' })).done);
    assert.isFalse((await resultOf({ ...reply('x'), done: 0 })).done);
  });

  it('has null counts unless they are safe integers from zero up', async () => {
    for (const count of [-1, 1.5, '3', 2 ** 53, NaN]) {
      const result = await resultOf({ ...reply('x'), promptEvalCount: count, evalCount: count });
      assert.include(result, { promptEvalCount: null, evalCount: null });
    }
  });

  it('may have null for tool_calls and reasoning_content', async () => {
    const { session } = await openChat({ replies: [reply('Ahoy', { tool_calls: null, reasoning_content: null })] });
    await session.send(say('Hi'));
    assert.deepEqual(await session.history(), [user('Hi'), assistant('Ahoy')]);
  });

  for (const content of [null, undefined, ' ']) {
    it(`may have ${JSON.stringify(content)} content beside reasoning, and then leaves no row`, async () => {
      const { session, rows } = await openChat({ replies: [reply(content, { reasoning_content: 'Hm' })] });
      const { message } = await session.send(say('Hi'));
      assert.deepEqual(message, assistant('', { reasoning_content: 'Hm' }));
      assert.deepEqual(await session.history(), [user('Hi')]);
      assert.deepEqual(untimed(await rows()), [user('Hi')]);
    });
  }

  it('leaves its reasoning and extras out of the history and the file', async () => {
    const { session, rows } = await openChat({ replies: [reply('Ahoy', { reasoning_content: 'Hm', mood: 1 })] });
    await session.send(say('Hi'));
    assert.deepEqual(await session.history(), [user('Hi'), assistant('Ahoy')]);
    assert.deepEqual(untimed(await rows()), [user('Hi'), assistant('Ahoy')]);
  });
});

describe('a { choices } reply', () => {
  it('gives its calls, finish reason and usage', async () => {
    const response = {
      model: 'tiny',
      choices: [{ message: assistant(null, { tool_calls: [call('a', 'Port A')] }), finish_reason: 'tool_calls' }],
      usage: { prompt_tokens: 30, completion_tokens: 9 },
    };
    assert.deepEqual(await resultOf(response), {
      provider: null,
      model: 'tiny',
      message: assistant('', { tool_calls: [call('a', 'Port A')] }),
      providerResponse: response,
      done: true,
      doneReason: 'tool_calls',
      promptEvalCount: 30,
      evalCount: 9,
      retained: true,
    });
  });

  it('is read from its first choice', async () => {
    const result = await resultOf({ choices: [reply('First'), reply('Second')], usage: null, done: false });
    assert.equal(result.message.content, 'First');
    assert.include(result, { done: true, doneReason: null, promptEvalCount: null, evalCount: null });
  });
});

describe('an invalid reply', () => {
  itRefuses(
    {
      nothing: undefined,
      null: null,
      'a bare string': 'Ahoy',
      'an array': [reply('x')],
      'a class instance': Object.assign(new Date(), reply('x')),
      'neither envelope': {},
      'both envelopes': { ...reply('x'), choices: [reply('x')] },
      'a message that is a string': { message: 'x' },
      'a message with the user role': { message: user('x') },
      'blank content': reply(' '),
      'null content': reply(null),
      'numeric content': reply(3),
      'empty content and no calls': calling(),
      'empty content and empty reasoning': reply('', { reasoning_content: '' }),
      'tool_calls that is no array': reply('x', { tool_calls: {} }),
      'a numeric provider': { ...reply('x'), provider: 1 },
      'a numeric model': { ...reply('x'), model: 1 },
      'a numeric doneReason': { ...reply('x'), doneReason: 1 },
      'no choices': { choices: [] },
      'choices that is no array': { choices: { 0: reply('x') } },
      'a choice with the user role': completion(user('x')),
      'a choice without a role': completion({ content: 'x' }),
      'a choice with empty content and no calls': completion(assistant('', { tool_calls: [] })),
      'a bad second choice': { choices: [reply('x'), reply('')] },
      'a numeric finish_reason': { choices: [{ ...reply('x'), finish_reason: 1 }] },
      'usage that is no record': completion(assistant('x'), { usage: 5 }),
      'negative prompt tokens': completion(assistant('x'), { usage: { prompt_tokens: -1 } }),
      'fractional completion tokens': completion(assistant('x'), { usage: { completion_tokens: 0.5 } }),
    },
    'INVALID_RESPONSE',
  );
});

const callWith = (fields) => ({ ...call('a', 'Port A'), ...fields });
const callWithArguments = (value) => callWith({ function: { name: 'tide', arguments: value } });

describe('a malformed call', () => {
  itRefuses(
    {
      'being null': calling(null),
      'a blank id': calling(callWith({ id: ' ' })),
      'no type': calling(callWith({ type: undefined })),
      'no function': calling(callWith({ function: undefined })),
      'a blank name': calling(callWith({ function: { name: '', arguments: '{"message":"m"}' } })),
      'arguments that are no string': calling(callWithArguments({ message: 'm' })),
      'arguments that are no JSON': calling(callWithArguments('{"message":')),
      'a repeated id': calling(call('a', 'Port A'), call('a', 'Port B')),
    },
    'INVALID_TOOL_CALL',
  );
});

describe('a call with nothing to show the user', () => {
  itRefuses(
    {
      'no message': calling(callWithArguments('{"port":"A"}')),
      'a blank message': calling(call('a', ' ')),
      'a numeric message': calling(call('a', 7)),
    },
    'TOOL_MESSAGE_REQUIRED',
  );
});
