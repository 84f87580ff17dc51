import { assert } from 'chai';
import { FILE_NAME, openChatMidTurn } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { calling, reply, say, user } from '../../support/page/messages.js';
import { assertServiceGoesOn, booking, openService, streaming } from '../../support/page/service.js';

const SETTLED = 'TRANSACTION_SETTLED';

const remove = (storage) => storage.delete('chats', FILE_NAME);

const DELETIONS = {
  delete: remove,
  deleteTable: (storage) => storage.deleteTable('chats'),
  clearAllStorage: (storage) => storage.clearAllStorage(),
};

async function assertGone(chat) {
  assert.isNull(await chat.file());
  assert.isEmpty(chat.shown());
  await assertServiceGoesOn(chat);
  assert.deepEqual(chat.lastSent(), [user('Still there?')]);
}

describe('deleting a chat', () => {
  for (const [method, deleteChat] of Object.entries(DELETIONS)) {
    it(`with ${method} ends a session's first turn`, async () => {
      const { storage, turn, gate, file } = await openChatMidTurn((session) => session.send(say('Lost')));
      await Promise.all([rejects(turn, SETTLED), deleteChat(storage)]);
      gate.open(reply('Lost too'));
      assert.deepEqual(await storage.getAllKeys('chats'), []);
      assert.isNull(await file());
    });

    it(`with ${method} ends a service's turn that has no file yet`, async () => {
      const gate = newGate();
      const chat = await openService({ replies: [gate] });
      const turn = chat.service.send();
      await gate.reached;
      await Promise.all([rejects(turn, SETTLED), deleteChat(chat.storage)]);
      gate.open(reply('Lost'));
      await assertGone(chat);
    });
  }

  it('ends the reply under way, and aborts its request', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [streaming('The ti', gate)] });
    const turn = chat.ask('Swim?');
    const { signal } = await gate.reached;
    await Promise.all([rejects(turn, SETTLED), remove(chat.storage)]);
    assert.isTrue(signal.aborted);
    await assertGone(chat);
  });

  it('starts no more tools, and stores nothing of the one that runs', async () => {
    const gate = newGate();
    async function execute(_, { signal }) {
      gate();
      await new Promise((resolve) => signal.addEventListener('abort', resolve));
      await chat.service.chat().user('Late');
      return 'Late too';
    }
    const chat = await openService({ replies: [calling(booking('a'), booking('b'))], tool: { execute } });
    const turn = chat.ask('Book');
    await gate.reached;
    await Promise.all([rejects(turn, SETTLED), remove(chat.storage)]);
    assert.deepEqual(chat.runs, ['a']);
    await assertGone(chat);
  });

  it('fails a send that waits for the next attempt', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [gate] });
    const turns = [chat.ask('One')];
    await gate.reached;
    await chat.service.chat().user('Two');
    turns.push(chat.service.send());
    await Promise.all([...turns.map((turn) => rejects(turn, SETTLED)), remove(chat.storage)]);
    assert.lengthOf(chat.requests, 1);
    await assertGone(chat);
  });

  it("takes the question, and fails the send, that wait for another service's turn", async () => {
    const gate = newGate();
    const first = await openService({ replies: [gate] });
    const turns = [first.ask('One')];
    await gate.reached;
    const second = await first.reopen();
    await second.service.chat().user('Two');
    turns.push(second.service.send());
    await Promise.all([...turns.map((turn) => rejects(turn, SETTLED)), remove(first.storage)]);
    await assertGone(second);
  });

  it('takes its approvals with it', async () => {
    const chat = await openService({ replies: [calling(booking('a'))], tool: { needsApproval: true } });
    await chat.ask('Book');
    await remove(chat.storage);
    await rejects(chat.service.approve('a'), TypeError);
    assert.isEmpty(chat.runs);
    await assertGone(chat);
  });

  it('does not end a turn that begins right after', async () => {
    const chat = await openService();
    await chat.service.chat().user('Old');
    await remove(chat.storage);
    await Promise.all([chat.service.chat().user('New'), chat.service.send()]);
    assert.deepEqual((await chat.reopen()).texts(), ['New', 'ok']);
  });
});

describe("replacing a service's file", () => {
  it('ends the turn under way, and the next goes on from the new file', async () => {
    const gate = newGate();
    const chat = await openService({ replies: ['A1', gate] });
    await chat.ask('Q1');
    const backup = await chat.file();
    const turn = chat.ask('Lost');
    await gate.reached;
    await Promise.all([rejects(turn, SETTLED), chat.storage.set('chats', FILE_NAME, backup)]);
    assert.equal(await chat.file(), backup);
    await chat.ask('Q2');
    await chat.storage.set('chats', FILE_NAME, backup);
    await chat.ask('Q3');
    assert.deepEqual(chat.texts(), ['Q1', 'A1', 'Q3', 'ok']);
  });
});
