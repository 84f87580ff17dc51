import { assert } from 'chai';
import { assertGoesOn, openChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import {
  answer,
  assistant,
  call,
  calling,
  contents,
  reply,
  say,
  toolResult,
  user,
} from '../../support/page/messages.js';

const CALLBACKS = ['contextBuilder', 'provider', 'onDataChunk', 'onChunk', 'onDataResult', 'onToolCall'];

/** Streams 'Swim?' as a chat's second turn, and runs `action(chat)` inside the callback `where`. */
async function callBackFrom(where, action) {
  let armed = false;
  let ran = false;
  const hook = (name) => async () => {
    if (!armed || name !== where) return;
    armed = false;
    await action(chat);
    ran = true;
  };
  const handlers = Object.fromEntries(
    CALLBACKS.filter((name) => name.startsWith('on')).map((name) => [name, hook(name)]),
  );
  async function streamed(request) {
    await hook('provider')();
    for (const name of ['onDataChunk', 'onChunk', 'onDataResult']) await request[name]('x');
    return calling(call('a', 'Port A'));
  }
  const chat = await openChat({
    streams: true,
    aiName: 'Pip',
    replies: ['Ahoy', streamed],
    contextBuilder: hook('contextBuilder'),
  });
  await chat.session.send(say('Hi'));
  armed = true;
  const result = await chat.session.stream(say('Swim?'), handlers);
  assert.isTrue(ran);
  await chat.session.send(answer(toolResult('a')));
  await assertGoesOn(chat);
  return { ...chat, result };
}

for (const where of CALLBACKS) {
  describe(`from inside ${where}`, () => {
    it('the views show the chat before this turn', () =>
      callBackFrom(where, async ({ session, entity, storage }) => {
        assert.deepEqual(await session.history(), [user('Hi'), assistant('Ahoy')]);
        assert.deepEqual(entity.messages, [user('Hi'), assistant('Ahoy')]);
        assert.deepEqual(contents(await session.transcript()), ['Hi', 'Ahoy']);
        assert.deepEqual(contents(await storage.get('chats', session.fileName)), ['Hi', 'Ahoy']);
        assert.isNull(await session.memory());
        assert.isFalse(await session.settleMemory());
      }));

    it('another turn is refused as busy', () =>
      callBackFrom(where, async ({ session }) => {
        for (const method of ['send', 'stream', 'open']) await rejects(session[method](say('Nested')), 'BUSY');
      }));

    it('a new aiName counts from the next turn', async () => {
      const { result, session } = await callBackFrom(where, (chat) => (chat.session.aiName = 'Kit'));
      assert.equal(result.message.name, 'Pip');
      assert.equal((await session.transcript()).at(-1).name, 'Kit');
    });

    it("an adder writes without waiting for the turn's lock", async () => {
      const { rows } = await callBackFrom(where, async ({ entity }) =>
        assert.isTrue(await entity.addUserMessage('Aside')),
      );
      assert.deepEqual(contents(await rows()).slice(0, 5), ['Hi', 'Ahoy', 'Aside', 'Swim?', 'Port A']);
    });
  });
}

describe('from inside a getter', () => {
  it('of the input or the reply, the session can be read and renamed', async () => {
    const seen = [];
    const message = (role) => ({
      role,
      get content() {
        chat.session.aiName = 'Kit';
        seen.push(chat.entity.messages, chat.entity.transcript);
        return role;
      },
    });
    const chat = await openChat({ replies: [{ message: message('assistant') }] });
    await chat.session.send({ message: message('user') });
    assert.isAtLeast(seen.length, 4);
    assert.isEmpty(seen.flat());
    assert.deepEqual(contents(await chat.rows()), ['user', 'assistant']);
  });
});

describe('from inside a memory request', () => {
  it('the session can be read', async () => {
    const noteFromHistory = async () => reply(contents(await session.history()).join());
    const { session } = await openChat({ memory: true, replies: ['Ahoy', noteFromHistory] });
    await session.send(say('Hi'));
    await session.settleMemory();
    assert.equal(await session.memory(), 'Hi,Ahoy');
  });
});
