import { assert } from 'chai';
import { PersistentAIChatSession } from 'chatkeep';
import { assertEmpty, assertGoesOn, assertRefused, openChat } from '../../support/page/chat.js';
import { rejects, throws } from '../../support/page/failures.js';
import { assistant, contents, say, system, tideTool, user } from '../../support/page/messages.js';
import { newStorage } from '../../support/page/storage.js';

const construct = (request) => new PersistentAIChatSession({ storage: newStorage(), request });

describe('the request', () => {
  it("is the session's options under the turn's, with the caller's own signal", async () => {
    const { signal } = new AbortController();
    const { session, requests } = await openChat({ request: { localOnly: true, toolChoice: 'auto' } });
    await session.send({ ...say('Hi'), request: { toolChoice: 'none' }, signal });
    assert.deepEqual(requests, [{ localOnly: true, toolChoice: 'none', signal, messages: [user('Hi')] }]);
    assert.strictEqual(requests[0].signal, signal);
  });

  it('is overridden shallowly, and for one turn only', async () => {
    const { session, requests } = await openChat({ request: { options: { seed: 1, topK: 2 } } });
    await session.send({ ...say('One'), request: { options: { seed: 9 } } });
    await session.send(say('Two'));
    assert.deepEqual(requests[0].options, { seed: 9 });
    assert.deepEqual(requests[1].options, { seed: 1, topK: 2 });
  });

  it('has the prompt, the history and the input, and no signal unless one is given', async () => {
    const { session, requests } = await openChat({ systemPrompt: 'sys' });
    await session.send(say('One'));
    await session.send(say('Two'));
    assert.deepEqual(requests[1], { messages: [system('sys'), user('One'), assistant('ok'), user('Two')] });
  });

  it('carries long text uncut, and nothing is frozen', async () => {
    const [question, text] = ['q'.repeat(600), 'a'.repeat(700)];
    const { session, requests, rows } = await openChat({ replies: [text] });
    const result = await session.send(say(question));
    const [request] = requests;
    assert.deepEqual(request.messages, [user(question)]);
    assert.equal(result.message.content, text);
    assert.deepEqual(contents(await rows()), [question, text]);
    for (const value of [request, request.messages, request.messages[0], result, result.message]) {
      assert.isNotFrozen(value);
    }
  });

  it("carries a message's extra fields once, and never stores them", async () => {
    const chat = await openChat();
    await chat.session.send(say('Look', { images: ['cat.png'], persist: true }));
    assert.deepEqual(chat.lastSent(), [{ ...user('Look'), images: ['cat.png'] }]);
    await chat.session.send(say('Again'));
    assert.deepEqual(chat.lastSent()[0], user('Look'));
    assert.notInclude(await chat.file(), 'cat.png');
  });

  it('never carries bookkeeping fields', async () => {
    const chat = await openChat();
    const fields = {
      timestamp: 1,
      ui_hidden: true,
      memory_excluded: true,
      persistence_excluded: true,
      persistence_message: 'm',
      persistence_name: 'n',
      persistence_status: 's',
    };
    await chat.session.send(say('Hi', fields));
    assert.deepEqual(chat.lastSent(), [user('Hi')]);
  });

  it('may be changed by the provider without harm to the history', async () => {
    const { session, requests } = await openChat();
    await session.send(say('One'));
    await session.send(say('Two'));
    for (const message of requests[1].messages) message.content = 'Changed';
    assert.deepEqual(contents(await session.history()), ['One', 'ok', 'Two', 'ok']);
  });

  it("fails with the provider's own error", async () => {
    const quota = Object.assign(new Error('Out of credit'), { code: 'QUOTA' });
    const chat = await openChat({ replies: [quota] });
    await assertRefused(chat, (session) => session.send(say('Hi')), quota);
    assert.equal(quota.code, 'QUOTA');
    await assertGoesOn(chat);
  });

  it('fails with whatever a provider throws synchronously', async () => {
    const thrown = { reason: 'not an Error' };
    const fetchRequest = () => {
      throw thrown;
    };
    await assertRefused(await openChat({ ai: { fetchRequest } }), (session) => session.send(say('Hi')), thrown);
  });
});

describe('request options', () => {
  const reserved = [
    'messages',
    'signal',
    'stream',
    'onChunk',
    'onDataChunk',
    'onDataResult',
    'onResponse',
    'onToolCall',
  ];
  for (const key of reserved) {
    it(`may not set ${key}`, async () => {
      const request = { [key]: false };
      throws(() => construct(request), TypeError);
      await assertRefused(await openChat(), (session) => session.send({ ...say('Hi'), request }), TypeError);
    });
  }

  for (const key of ['parallelToolCalls', 'parallel_tool_calls']) {
    it(`need a boolean for ${key}`, async () => {
      const { session, requests } = await openChat();
      throws(() => construct({ [key]: 'no' }), TypeError);
      await rejects(session.send({ ...say('Hi'), request: { [key]: 'no' } }), TypeError);
      await session.send({ ...say('Hi'), request: { [key]: false } });
      assert.isFalse(requests[0][key]);
    });
  }
});

describe('request.tools', () => {
  it('passes through when every tool asks for a message', async () => {
    const { session, requests } = await openChat({ request: { tools: [tideTool()] } });
    await session.send(say('Hi'));
    assert.deepEqual(requests[0].tools, [tideTool()]);
  });

  it('must be an array', async () => {
    const input = { ...say('Hi'), request: { tools: tideTool() } };
    await assertRefused(await openChat(), (session) => session.send(input), TypeError);
  });

  const withParameters = (changes) => {
    const tool = tideTool();
    Object.assign(tool.function.parameters, changes);
    return tool;
  };
  const withMessage = (message) => withParameters({ properties: { message } });
  const cases = {
    'is null': null,
    'is of another type': { ...tideTool(), type: 'retrieval' },
    'has no parameters': { type: 'function', function: { name: 'tide' } },
    'does not take an object': withParameters({ type: 'array' }),
    'has no message property': withParameters({ properties: { port: { type: 'string' } }, required: ['port'] }),
    'does not require its message': withParameters({ required: [] }),
    'takes a numeric message': withMessage({ type: 'number', minLength: 1 }),
    'has no minLength': withMessage({ type: 'string' }),
    'allows an empty message': withMessage({ type: 'string', minLength: 0 }),
    'has a fractional minLength': withMessage({ type: 'string', minLength: 1.5 }),
  };
  for (const [what, tool] of Object.entries(cases)) {
    it(`refuses a tool that ${what}`, async () => {
      const request = { tools: [tideTool(), tool] };
      await rejects(construct(request).ready(), 'TOOL_MESSAGE_REQUIRED');
      const chat = await openChat();
      await rejects(chat.session.send({ ...say('Hi'), request }), 'TOOL_MESSAGE_REQUIRED');
      assert.isEmpty(chat.requests);
      await assertEmpty(chat);
    });
  }
});
