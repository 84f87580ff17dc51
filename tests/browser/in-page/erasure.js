import { assert } from 'chai';
import { openChat } from '../../support/page/chat.js';
import { newGate } from '../../support/page/gate.js';
import { answer, call, reply, say, toolResult } from '../../support/page/messages.js';
import { filesMentioning } from '../../support/page/disk.js';

describe('no byte is left anywhere in storage', () => {
  let secret;

  beforeEach(() => {
    secret = crypto.randomUUID();
  });

  /** Repeats its request, so that whatever reaches a memory job reaches the note. */
  const echo = (request) => reply(JSON.stringify(request.messages));

  it('by an unretained turn', async () => {
    const control = crypto.randomUUID();
    const { session, entity } = await openChat({ memory: true, replies: [echo, echo, echo, echo] });
    await session.send(say(secret, { persist: false }));
    entity.persist = false;
    await session.send(say(secret));
    entity.persist = true;
    await session.send(say(control));
    await session.settleMemory();
    assert.lengthOf(await filesMentioning(control), 2);
    assert.isEmpty(await filesMentioning(secret));
  });

  it('by raw calls, results, reasoning, context or an API key', async () => {
    const { session } = await openChat({
      request: { apiKey: secret },
      systemPrompt: secret,
      contextBuilder: () => secret,
      replies: [reply('', { reasoning_content: secret, tool_calls: [call(secret, 'Port A')] })],
    });
    await session.send(say('Swim?'));
    await session.send(answer(toolResult(secret)));
    assert.isEmpty(await filesMentioning(secret));
  });

  const deletions = {
    delete: (storage, name) => storage.delete('chats', name),
    deleteMany: (storage, name) => storage.deleteMany('chats', [name]),
    clear: (storage) => storage.clear('chats'),
    deleteTable: (storage) => storage.deleteTable('chats'),
    clearAllStorage: (storage) => storage.clearAllStorage(),
  };
  for (const [method, remove] of Object.entries(deletions)) {
    for (const [kind, prefix] of [
      ['plain', ''],
      ['mapped', 'trips/'],
    ]) {
      it(`by a chat with a ${kind} name, or its note, after ${method}`, async () => {
        const { session, storage } = await openChat({
          chatFileName: `${prefix}${secret}.jsonl`,
          memory: true,
          replies: [echo, echo],
        });
        await session.send(say(secret));
        await session.settleMemory();
        assert.isAtLeast((await filesMentioning(secret)).length, 2);
        await remove(storage, session.fileName);
        assert.isEmpty(await filesMentioning(secret));
      });
    }
  }

  it('by the memory job of a chat that was deleted meanwhile', async () => {
    const job = newGate();
    const { session, storage } = await openChat({ memory: true, replies: ['ok', job] });
    await session.send(say(secret));
    await job.reached;
    await storage.delete('chats', session.fileName);
    job.open(reply(secret));
    await Promise.allSettled([session.settleMemory()]);
    assert.isEmpty(await filesMentioning(secret));
  });

  it('by a value that was replaced', async () => {
    const { storage } = await openChat();
    await storage.set('notes', 'a.txt', `a long start, then ${secret}`);
    assert.isNotEmpty(await filesMentioning(secret));
    await storage.set('notes', 'a.txt', 'short');
    assert.isEmpty(await filesMentioning(secret));
  });
});
