import { assert } from 'chai';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { calling } from '../../support/page/messages.js';
import { booking, openService, openStoredService } from '../../support/page/service.js';

const idsOf = ({ service }) => service.pendingApprovals().map(({ id }) => id);

async function openPending(ids, { replies = [], tool } = {}) {
  const chat = await openService({
    replies: [calling(...ids.map((id) => booking(id))), ...replies],
    tool: { needsApproval: true, ...tool },
  });
  await chat.ask('Book');
  return chat;
}

describe('an approval', () => {
  it('outlives a reload, and then runs the tool', async () => {
    const chat = await (await openPending(['a'])).afterCrash();
    const pending = [{ id: 'a', name: 'book', args: { room: 'a' } }];
    assert.deepEqual(chat.service.pendingApprovals(), pending);
    assert.deepInclude(chat.service.getSnapshot(), { status: 'approval', pendingApprovals: pending });
    await chat.service.send();
    assert.isEmpty([...chat.runs, ...chat.requests]);

    await chat.service.approve('a');
    assert.deepEqual(chat.shown(), ['Book', '', 'Booked a', 'ok']);
    assert.deepInclude(chat.service.getSnapshot(), { status: 'idle', pendingApprovals: [] });
  });

  it('that was given just before a crash runs with the next send', async () => {
    const first = await openPending(['a']);
    await first.service.approve('a');
    const text = await first.file();
    const chat = await openStoredService(
      text.slice(0, text.indexOf('{"type":"started"')),
      { tool: { needsApproval: true } },
      first.storage,
    );
    assert.isEmpty(idsOf(chat));
    await chat.service.send();
    assert.deepEqual(chat.shown(), ['Book', '', 'Booked a', 'ok']);
  });

  it('that is denied gives the model the reason', async () => {
    const chat = await openPending(['a']);
    await chat.service.deny('a', 'Too dear');
    assert.include(chat.lastSent().at(-1).content, 'Too dear');
    assert.deepEqual((await chat.reopen()).shown(), ['Book', '', 'denied', 'ok']);
    assert.isEmpty(chat.runs);
  });

  for (const [first, second, result] of [
    ['approve', 'deny', 'Booked a'],
    ['deny', 'approve', 'denied'],
    ['approve', 'approve', 'Booked a'],
  ]) {
    it(`goes by the first decision when ${second} follows ${first}, at once or later`, async () => {
      const chat = await openPending(['a']);
      await Promise.all([chat.service[first]('a'), chat.service[second]('a')]);
      const before = await chat.file();
      await chat.service[second]('a');
      assert.deepEqual(chat.shown(), ['Book', '', result, 'ok']);
      assert.lengthOf(chat.requests, 2);
      assert.equal(await chat.file(), before);
    });
  }

  for (const writer of ['chat', 'queue']) {
    it(`is denied by a new message to the ${writer}`, async () => {
      const chat = await openPending(['a']);
      await chat.service[writer]().user('Never mind');
      await chat.service.send();
      await chat.service.approve('a');
      assert.deepEqual((await chat.reopen()).shown(), ['Book', '', 'denied', 'Never mind', 'ok']);
      assert.isEmpty(chat.runs);
    });
  }

  it('has an id of its own when call ids repeat, so that a late click does not approve it', async () => {
    const chat = await openPending(['a'], { replies: [calling(booking('a', 'suite'))] });
    await chat.service.approve('a');
    await chat.service.approve('a');
    assert.deepEqual(chat.runs, ['a']);
    const again = await chat.reopen();
    assert.deepEqual(idsOf(again), idsOf(chat));
    await again.service.approve(idsOf(again)[0]);
    assert.deepEqual(again.runs, ['suite']);
  });

  it('does not hold up a call beside it that needs none', async () => {
    const chat = await openPending(['a', 'b'], { tool: { needsApproval: ({ room }) => room === 'a' } });
    assert.deepEqual([chat.runs, idsOf(chat), chat.requests.length], [['b'], ['a'], 1]);
  });

  it('with an unknown id is refused, and does not spoil one that is given with it', async () => {
    const chat = await openPending(['a']);
    await Promise.all([rejects(chat.service.approve('none'), TypeError), chat.service.approve('a')]);
    assert.deepEqual(chat.shown(), ['Book', '', 'Booked a', 'ok']);
  });
});

describe('several approvals give one continuation', () => {
  const assertOne = (chat) => {
    assert.sameMembers(chat.shown(), ['Book', '', 'Booked a', 'denied', 'Booked c', 'ok']);
    assert.lengthOf(chat.requests, 2);
  };

  it('when they are decided at once', async () => {
    const chat = await openPending(['a', 'b', 'c']);
    await Promise.all([chat.service.approve('a'), chat.service.deny('b'), chat.service.approve('c')]);
    assertOne(chat);
  });

  it('when they are decided one by one', async () => {
    const chat = await openPending(['a', 'b', 'c']);
    await chat.service.approve('c');
    await chat.service.deny('b');
    assert.deepEqual([idsOf(chat), chat.requests.length], [['a'], 1]);
    await chat.service.approve('a');
    assertOne(chat);
  });

  it('when the rest are decided while the first tool runs', async () => {
    const gate = newGate();
    const chat = await openPending(['a', 'b', 'c'], {
      tool: { execute: ({ room }) => gate().then(() => `Booked ${room}`) },
    });
    const decisions = [chat.service.approve('a')];
    await gate.reached;
    decisions.push(chat.service.deny('b'), chat.service.approve('c'));
    gate.open();
    await Promise.all(decisions);
    assertOne(chat);
  });
});
