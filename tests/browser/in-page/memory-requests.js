import { assert } from 'chai';
import { newEntity, openChat, openStoredChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import {
  answer,
  assistant,
  call,
  contents,
  jsonl,
  reply,
  say,
  tideTool,
  toolResult,
  user,
} from '../../support/page/messages.js';
import { scriptedProvider } from '../../support/page/provider.js';
import { stub, stubClock } from '../../support/page/stubs.js';

const textOf = (messages) => contents(messages).join('\n');

/** The JSON array of rows inside a memory request's messages. */
const rowsIn = (messages) => JSON.parse(textOf(messages).match(/\[\s*\{.*\}\s*\]/s)[0]);

async function memoryMessagesAfter({ session, lastSent }, input) {
  await session.send(input);
  await session.settleMemory();
  return lastSent();
}

describe('a memory request', () => {
  it("is a plain one, with its turn's options but no tools", async () => {
    const { provider, requests } = scriptedProvider();
    const toolOptions = {
      tools: [tideTool()],
      toolChoice: 'auto',
      tool_choice: 'auto',
      parallelToolCalls: true,
      parallel_tool_calls: true,
    };
    const { session } = await openChat({
      ai: { fetchRequest: provider, streamRequest: () => 'Ahoy' },
      memory: true,
      request: { model: 'tiny', ...toolOptions },
    });
    await session.stream({ ...say('Hi'), request: { model: 'large', seed: 1 }, signal: new AbortController().signal });
    await session.settleMemory();
    assert.lengthOf(requests, 1);
    assert.hasAllKeys(requests[0], ['model', 'seed', 'messages']);
    assert.equal(requests[0].model, 'large');
    assert.equal(requests[0].messages.at(-1).role, 'user');
  });

  it('holds the rows as role, content and timestamp, without the display name or prompt', async () => {
    stubClock(5000);
    const chat = await openChat({ memory: true, aiName: 'Pipkin', systemPrompt: 'Talk like a pirate' });
    const messages = await memoryMessagesAfter(chat, say('I "sail"'));
    assert.deepEqual(rowsIn(messages), [
      { ...user('I "sail"'), timestamp: 5000 },
      assistant('ok', { timestamp: 5000 }),
    ]);
    assert.notMatch(textOf(messages), /Pipkin|pirate/);
  });

  for (const reloaded of [false, true]) {
    it(`holds the previous note and only the rows since${reloaded ? ', after a reload' : ''}`, async () => {
      const clock = stubClock(5000);
      const first = await openChat({ memory: true, replies: ['ok', 'Likes sailing.'] });
      await memoryMessagesAfter(first, say('I sail'));
      clock.now = 6000;
      const messages = await memoryMessagesAfter(reloaded ? await first.reopen({ memory: true }) : first, say('I row'));
      assert.include(textOf(messages), 'Likes sailing.');
      assert.deepEqual(contents(rowsIn(messages)), ['I row', 'ok']);
    });
  }

  it('misses no turn made in the same millisecond as the note', async () => {
    stubClock(5000);
    const chat = await openChat({ memory: true });
    await memoryMessagesAfter(chat, say('I sail'));
    assert.deepEqual(contents(rowsIn(await memoryMessagesAfter(chat, say('I row')))), ['I row', 'ok']);
  });

  it('takes up the rows of a job that failed', async () => {
    const chat = await openChat({ memory: true, replies: ['ok', new Error('offline')] });
    await chat.session.send(say('I sail'));
    assert.deepEqual(contents(rowsIn(await memoryMessagesAfter(chat, say('I row')))), ['I sail', 'ok', 'I row', 'ok']);
  });

  it('leaves out the opening, tool rows and text beside calls', async () => {
    const replies = ['Welcome', reply('One moment', { tool_calls: [call('a', 'Port A')] }), 'Wait an hour'];
    const chat = await openChat({ memory: true, replies });
    await chat.session.open(say('greet'));
    await chat.session.send(say('Swim?'));
    const messages = await memoryMessagesAfter(chat, answer(toolResult('a', { message: 'A low' })));
    assert.deepEqual(contents(rowsIn(messages)), ['Swim?', 'Wait an hour']);
  });

  it('leaves out excluded rows, also after a reload', async () => {
    const first = await openChat();
    await first.entity.addUserMessage('Hidden', { hidden: true });
    await first.entity.addAIMessage('Aside', { extractMemory: false });
    const messages = await memoryMessagesAfter(await first.reopen({ memory: true }), say('I sail'));
    assert.deepEqual(contents(rowsIn(messages)), ['I sail', 'ok']);
  });

  it('does not grow with the chat', async () => {
    async function sizeAfter(count) {
      const rows = Array.from({ length: count }, () => ({ ...user('x'.repeat(200)), timestamp: 1 }));
      const messages = await memoryMessagesAfter(await openStoredChat(jsonl(...rows), { memory: true }), say('Newest'));
      assert.include(contents(rowsIn(messages)), 'Newest');
      return textOf(messages).length;
    }
    assert.equal(await sizeAfter(4000), await sizeAfter(2000));
  });

  it('is bounded for one enormous row too', async () => {
    const messages = await memoryMessagesAfter(await openChat({ memory: true }), say('x'.repeat(2_000_000)));
    assert.equal(rowsIn(messages)[0].role, 'user');
    assert.isBelow(textOf(messages).length, 200_000);
  });
});

describe("an entity's own memory jobs", () => {
  it('run on demand through the given request', async () => {
    const { entity, storage } = newEntity();
    const { provider, requests } = scriptedProvider(['Likes sailing.']);
    await entity.addUserMessage('I sail');
    await entity.getMemoriesAboutUser({ request: provider });
    assert.deepEqual(contents(rowsIn(requests[0])), ['I sail']);
    const [note] = await storage.get('memories', `memory-${entity.fileName}`);
    assert.equal(note.memory, 'Likes sailing.');
  });

  it("reject with the request's error", async () => {
    const { entity } = newEntity();
    const offline = new Error('offline');
    await entity.addUserMessage('I sail');
    await rejects(entity.getMemoriesAboutUser({ request: () => Promise.reject(offline) }), offline);
  });

  it('make no request without a user row', async () => {
    const { entity } = newEntity();
    const { provider, requests } = scriptedProvider();
    await entity.addUserMessage('Hidden', { hidden: true });
    await entity.getMemoriesAboutUser({ request: provider });
    assert.isEmpty(requests);
  });

  it('follow addAIMessage through the global ai.fetch', async () => {
    const { provider, requests } = scriptedProvider(['Likes sailing.']);
    stub(globalThis, 'ai', { fetch: provider });
    const { entity } = newEntity();
    await entity.addUserMessage('I sail');
    await entity.addAIMessage('Ahoy');
    const [note] = await entity.settleMemory();
    assert.equal(note.memory, 'Likes sailing.');
    assert.deepEqual(
      requests.map((messages) => contents(rowsIn(messages))),
      [['I sail', 'Ahoy']],
    );
  });

  it('follow addTurn through memoryRequest, and cover a turn whose job was skipped', async () => {
    const { provider, requests } = scriptedProvider();
    const { entity } = newEntity();
    const turn = { assistantMessage: assistant('ok'), memoryRequest: provider };
    await entity.addTurn({ ...turn, requestMessage: user('I sail'), extractMemory: false });
    assert.isFalse(await entity.settleMemory());
    await entity.addTurn({ ...turn, requestMessage: user('I row') });
    await entity.settleMemory();
    assert.deepEqual(
      requests.map((messages) => contents(rowsIn(messages))),
      [['I sail', 'ok', 'I row', 'ok']],
    );
  });
});
