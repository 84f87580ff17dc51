import { assert } from 'chai';
import { assertEmpty, newEntity, openChat } from '../../support/page/chat.js';
import { throws } from '../../support/page/failures.js';
import { answer, assistant, call, reply, say, toolResult, untimed, user } from '../../support/page/messages.js';

const namesIn = (rows) => rows.map((row) => row.name);

describe('aiName', () => {
  it('lives on the entity, and takes only strings', async () => {
    const { session, entity } = await openChat();
    assert.equal(session.aiName, '');
    session.aiName = 'Pip';
    assert.equal(entity.aiName, 'Pip');
    entity.aiName = 'Kit';
    throws(() => (session.aiName = 7), TypeError);
    assert.equal(session.aiName, 'Kit');
  });

  for (const method of ['open', 'send', 'stream']) {
    it(`is captured, spaces and all, when ${method} is called`, async () => {
      const { session, rows } = await openChat({ aiName: ' Pip ', streams: true });
      const turn = session[method](say('Hi'));
      session.aiName = 'Kit';
      assert.equal((await turn).message.name, ' Pip ');
      assert.equal((await session.send(say('Again'))).message.name, 'Kit');
      assert.deepEqual(namesIn((await rows()).filter((row) => row.role === 'assistant')), [' Pip ', 'Kit']);
    });
  }

  it("replaces the provider's name, and reaches neither history nor requests", async () => {
    const chat = await openChat({ aiName: 'Pip', replies: [reply('Ahoy', { name: 'srv' })] });
    const result = await chat.session.send(say('Hi'));
    assert.equal(result.message.name, 'Pip');
    assert.equal(result.providerResponse.message.name, 'srv');
    assert.deepEqual(await chat.session.history(), [user('Hi'), assistant('Ahoy')]);
    await chat.session.send(say('Again'));
    assert.deepEqual(chat.lastSent(), [user('Hi'), assistant('Ahoy'), user('Again')]);
  });

  it('leaves the reply unnamed when it is blank', async () => {
    const { session, rows } = await openChat({ aiName: ' ', replies: [reply('Ahoy', { name: 'srv' })] });
    assert.notProperty((await session.send(say('Hi'))).message, 'name');
    assert.deepEqual(untimed(await rows()), [user('Hi'), assistant('Ahoy')]);
  });

  it("leaves the provider's name on a pending call, except in the entity's messages", async () => {
    const unnamed = assistant('', { tool_calls: [call('a', 'Port A')] });
    const named = { ...unnamed, name: 'srv' };
    const chat = await openChat({ aiName: 'Pip', replies: [{ message: named }] });
    await chat.session.send(say('Swim?'));
    assert.deepEqual((await chat.session.history()).at(-1), named);
    assert.deepEqual(chat.entity.messages.at(-1), unnamed);
    await chat.session.send(answer(toolResult('a')));
    assert.deepEqual(chat.lastSent()[1], named);
  });

  it('changes no old row on a reload', async () => {
    const chat = await openChat({ aiName: 'Old' });
    await chat.session.send(say('Hi'));
    const before = await chat.file();
    const { session, file } = await chat.reopen({ aiName: 'New' });
    assert.deepEqual(await session.transcript(), await chat.session.transcript());
    assert.equal(await file(), before);
  });

  it('names an unretained reply', async () => {
    const chat = await openChat({ aiName: 'Temp' });
    const { message } = await chat.session.send(say('Hi', { persist: false }));
    assert.deepEqual(message, assistant('ok', { name: 'Temp' }));
    await assertEmpty(chat);
  });
});

describe("an entity's aiName", () => {
  it('starts empty, and gives way to the name of one message', async () => {
    const { entity, rows } = newEntity();
    assert.equal(entity.aiName, '');
    entity.aiName = 'Pip';
    await entity.addAIMessage('x', { name: 'Zed', extractMemory: false });
    await entity.addAIMessage('y', { extractMemory: false });
    assert.deepEqual(namesIn(await rows()), ['Zed', 'Pip']);
  });

  it("gives way to an empty name in addTurn, as does the provider's", async () => {
    const { entity, rows } = newEntity();
    entity.aiName = 'Pip';
    const assistantMessage = assistant('Ahoy', { name: 'srv' });
    await entity.addTurn({ requestMessage: user('Hi'), assistantMessage, name: '', extractMemory: false });
    assert.deepEqual(Object.keys((await rows())[1]), ['role', 'content', 'timestamp']);
  });
});
