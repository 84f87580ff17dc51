import { assert } from 'chai';
import { FILE_NAME, assertGoesOn, openChat } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import {
  answer,
  assistant,
  call,
  calling,
  completion,
  contents,
  reply,
  say,
  toolResult,
  user,
} from '../../support/page/messages.js';
import { readText } from '../../support/page/opfs.js';
import { interceptedStorage } from '../../support/page/storage.js';
import { stub, stubClock } from '../../support/page/stubs.js';

const NOTE_KEY = `memory-${FILE_NAME}`;

/** A chat after one turn, whose memory job gets the first of `replies`. */
async function afterOneTurn(...replies) {
  const chat = await openChat({ memory: true, replies: ['Ahoy', ...replies] });
  await chat.session.send(say('I sail'));
  return chat;
}

describe('a memory job', () => {
  it('writes its note to the table memories', async () => {
    stubClock(5000);
    const { session, storage, requests } = await afterOneTurn('Likes sailing.');
    const note = { memory: 'Likes sailing.', source_chat: FILE_NAME, timestamp: 5000 };
    assert.deepEqual(await session.settleMemory(), [note]);
    assert.lengthOf(requests, 2);
    assert.deepEqual(await storage.get('memories', NOTE_KEY), [note]);
    assert.deepEqual(JSON.parse(await readText(`apps/${storage.applicationId}/memory/${NOTE_KEY}`)), note);
  });

  it('runs by default', async () => {
    const { session, requests } = await openChat({ memory: undefined });
    await session.send(say('Hi'));
    await session.settleMemory();
    assert.lengthOf(requests, 2);
  });

  it('runs between turns, and overwrites the last note', async () => {
    const { session, storage, requests } = await afterOneTurn('Note 1', 'Aye', 'Note 2');
    await session.send(say('I row'));
    await session.settleMemory();
    assert.lengthOf(requests, 4);
    assert.deepEqual(contents(requests[2].messages), ['I sail', 'Ahoy', 'I row']);
    assert.deepEqual(contents(await session.history()), ['I sail', 'Ahoy', 'I row', 'Aye']);
    assert.deepEqual(
      (await storage.get('memories', NOTE_KEY)).map((note) => note.memory),
      ['Note 2'],
    );
  });

  it('holds up the next turn, but neither its own turn nor memory()', async () => {
    const job = newGate();
    const { session, requests } = await afterOneTurn(job);
    await job.reached;
    const next = session.send(say('Again'));
    assert.isNull(await session.memory());
    assert.lengthOf(requests, 2);
    job.open(reply('Likes sailing.'));
    await next;
    assert.deepEqual(requests[2].messages.at(-1), user('Again'));
    await session.settleMemory();
  });

  it('waits for the end of a tool round', async () => {
    const { session, requests } = await openChat({ memory: true, replies: [calling(call('a', 'Port A'))] });
    await session.send(say('Swim?'));
    assert.isFalse(await session.settleMemory());
    assert.lengthOf(requests, 1);
    await session.send(answer(toolResult('a')));
    await session.settleMemory();
    assert.lengthOf(requests, 3);
  });

  const withoutJob = {
    'with memory off': { memory: false },
    'with the entity off': { entityPersist: false },
    'for an unretained turn': { persist: false },
  };
  for (const [what, { memory = true, entityPersist = true, persist = true }] of Object.entries(withoutJob)) {
    it(`does not run ${what}`, async () => {
      const { session, entity, storage, requests } = await openChat({ memory });
      entity.persist = entityPersist;
      await session.send(say('Hi', { persist }));
      assert.isFalse(await session.settleMemory());
      assert.lengthOf(requests, 1);
      assert.deepEqual(await storage.getAllKeys('memories'), []);
    });
  }
});

describe('the note', () => {
  it('is found again after a reload', async () => {
    const chat = await afterOneTurn('Likes sailing.');
    await chat.session.settleMemory();
    assert.equal(await (await chat.reopen({ memory: true })).session.memory(), 'Likes sailing.');
  });

  const quoted = (text, layers) => (layers === 0 ? text : quoted(JSON.stringify(text), layers - 1));
  const cases = {
    'is trimmed': [reply('\n Sails. '), 'Sails.'],
    'comes from the first choice before the message': [completion(assistant('Sails.'), reply('Rows.')), 'Sails.'],
    'loses three layers of quoting': [reply(quoted('Sails.', 3)), 'Sails.'],
    'keeps a fourth layer of quoting': [reply(quoted('Sails.', 4)), '"Sails."'],
    'keeps quotes that are no JSON string': [reply('"Skip" to "all"'), '"Skip" to "all"'],
  };
  for (const [what, [response, note]] of Object.entries(cases)) {
    it(what, async () => {
      const { session } = await afterOneTurn(response);
      await session.settleMemory();
      assert.equal(await session.memory(), note);
    });
  }

  for (const content of [' ', '""', null, 7]) {
    it(`stays as it was for an answer of ${JSON.stringify(content)}`, async () => {
      const { session } = await afterOneTurn('Sails.', 'Aye', reply(content));
      await session.send(say('Nice day'));
      assert.isFalse(await session.settleMemory());
      assert.equal(await session.memory(), 'Sails.');
    });
  }
});

describe('a failed memory job', () => {
  it('rejects settleMemory(), and neither undoes its turn nor blocks the next', async () => {
    const offline = new Error('offline');
    const chat = await afterOneTurn(offline);
    await rejects(chat.session.settleMemory(), offline);
    assert.deepEqual(contents(await chat.rows()), ['I sail', 'Ahoy']);
    await assertGoesOn(chat);
    assert.isArray(await chat.session.settleMemory());
  });

  it('needs nobody to wait for it', async () => {
    const chat = await afterOneTurn(new Error('offline'));
    await assertGoesOn(chat);
    await chat.session.settleMemory();
  });

  it("reports the error of the note's write", async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const job = newGate();
    const { session } = await openChat({ storage, memory: true, replies: ['Ahoy', job] });
    await session.send(say('I sail'));
    const full = failNextWrite();
    job.open(reply('Sails.'));
    await rejects(session.settleMemory(), full);
    assert.isNull(await session.memory());
  });

  it('is given up after thirty seconds, and its late answer is dropped', async () => {
    const limit = Promise.withResolvers();
    const realSetTimeout = setTimeout;
    stub(globalThis, 'setTimeout', (callback, delay) => {
      if (delay === 30_000) limit.resolve(callback);
      return realSetTimeout(callback, delay);
    });
    const job = newGate();
    const chat = await afterOneTurn(job, 'Aye', reply(''));
    await job.reached;
    (await limit.promise)();
    await rejects(chat.session.settleMemory(), 'MEMORY_TIMEOUT');
    job.open(reply('Too late'));
    await assertGoesOn(chat);
    await chat.session.settleMemory();
    assert.isNull(await chat.session.memory());
  });
});
