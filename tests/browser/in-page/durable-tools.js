import { assert } from 'chai';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { calling } from '../../support/page/messages.js';
import { assertServiceGoesOn, booking, openService, snapshotWhere } from '../../support/page/service.js';
import { interceptedStorage } from '../../support/page/storage.js';

/** A service whose tool has been started for the first of two calls, and returns when `gate` is opened. */
async function openMidTool(settings) {
  const gate = newGate();
  const chat = await openService({
    replies: [calling(booking('a'), booking('b'))],
    tool: { ...settings, execute: gate },
  });
  const turn = chat.ask('Book').then(() => settings?.needsApproval && chat.service.approve('a'));
  await gate.reached;
  return { ...chat, gate, turn };
}

describe('a tool runs at most once', () => {
  it('since "started" is stored before it is called', async () => {
    const chat = await openService({
      replies: [calling(booking('a'))],
      tool: { execute: async () => (await chat.rows()).at(-1).type },
    });
    await chat.ask('Book');
    assert.deepEqual(chat.texts(), ['Book', '', 'started', 'ok']);
  });

  it('and not at all if "started" cannot be stored', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const chat = await openService({ storage, replies: [calling(booking('a'))] });
    chat.service.tools().hook().before().do(failNextWrite);
    await rejects(chat.ask('Book'), Error);
    await snapshotWhere(chat.service, ({ messages }) => messages.length === 3);
    assert.deepEqual(chat.shown(), ['Book', '', 'cancelled']);
    await assertServiceGoesOn(chat);
    assert.isEmpty(chat.runs);
  });

  it('even if its result cannot be stored', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const chat = await openService({
      storage,
      replies: [calling(booking('a'))],
      tool: { execute: () => failNextWrite().message },
    });
    await rejects(chat.ask('Book'), Error);
    await chat.service.send();
    assert.deepEqual(chat.shown(), ['Book', '', 'unknown', 'ok']);
    assert.deepEqual(chat.runs, ['a']);
  });

  it('so after a crash the app and the model are told that its outcome is unknown', async () => {
    const running = await openMidTool();
    const chat = await running.afterCrash({ tool: {} });
    assert.deepEqual(chat.shown(), ['Book', '', 'unknown', 'cancelled']);
    assert.equal(await chat.file(), await running.file());

    await chat.service.send();
    const [first, second] = chat.lastSent().slice(-2);
    assert.match(`${first.tool_call_id} ${first.content}`, /^a .*unknown/);
    assert.match(`${second.tool_call_id} ${second.content}`, /^b .*cancelled/);
    assert.isEmpty(chat.runs);
    assert.deepEqual((await chat.reopen()).shown(), ['Book', '', 'unknown', 'cancelled', 'ok']);
  });

  it('also if it was approved', async () => {
    const chat = await (await openMidTool({ needsApproval: true })).afterCrash({ tool: { needsApproval: true } });
    await chat.service.approve('a');
    assert.isEmpty(chat.runs);
    await chat.service.approve('b');
    assert.deepEqual(chat.runs, ['b']);
    assert.deepEqual(chat.shown(), ['Book', '', 'unknown', 'Booked b', 'ok']);
  });

  it('unless it is idempotent, and then with the next send', async () => {
    const chat = await (await openMidTool({ idempotent: true })).afterCrash({ tool: { idempotent: true } });
    assert.isEmpty(chat.runs);
    await chat.service.send();
    assert.deepEqual(chat.runs, ['a']);
    assert.sameMembers(chat.shown(), ['Book', '', 'cancelled', 'Booked a', 'ok']);
  });

  for (const [then, now] of [
    [true, false],
    [false, true],
  ]) {
    it(`if idempotent was ${then} when it started and is ${now} now`, async () => {
      const chat = await (await openMidTool({ idempotent: then })).afterCrash({ tool: { idempotent: now } });
      await chat.service.send();
      assert.isEmpty(chat.runs);
      assert.include(chat.shown(), 'unknown');
    });
  }

  it('when a second service opens the chat meanwhile', async () => {
    const first = await openMidTool({ idempotent: true });
    const second = await first.reopen();
    assert.equal(second.service.getSnapshot().status, 'elsewhere');
    assert.deepEqual(second.shown(), ['Book', '']);
    const turn = second.ask('Next');
    first.gate.open('Booked');
    await Promise.all([first.turn, turn]);
    assert.deepEqual(second.shown(), ['Book', '', 'Booked', 'Booked', 'ok', 'Next', 'ok']);
    assert.isEmpty(second.runs);
  });
});
