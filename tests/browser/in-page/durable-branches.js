import { assert } from 'chai';
import { rejects, throws } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { calling, contents, reply } from '../../support/page/messages.js';
import { booking, nextWrite, openService, streaming } from '../../support/page/service.js';

async function openTwoTurns(replies = [], options) {
  const chat = await openService({ replies: ['A1', 'A2', ...replies], ...options });
  await chat.ask('Q1');
  await chat.ask('Q2');
  return chat;
}

describe('branches', () => {
  for (const [question, path] of Object.entries({ Q1: [], Q2: ['Q1', 'A1'] })) {
    it(`start where ${question} is edited, and overwrite nothing`, async () => {
      const chat = await openTwoTurns(['B']);
      const [before, old] = [await chat.file(), chat.idOf(question)];
      await chat.service.edit(old, 'Edited');
      assert.deepEqual(contents(chat.lastSent()), [...path, 'Edited']);
      assert.equal((await chat.file()).slice(0, before.length), before);

      const again = await chat.reopen();
      assert.deepEqual(again.texts(), [...path, 'Edited', 'B']);
      assert.deepEqual(again.service.branches(old), [old, again.idOf('Edited')]);
      await again.service.switchBranch(old);
      assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'A1', 'Q2', 'A2']);
    });
  }

  it('start where a reply is regenerated, by default the last', async () => {
    const chat = await openTwoTurns(['B2', 'B1']);
    const [a1, a2] = ['A1', 'A2'].map(chat.idOf);
    await chat.service.regenerate();
    assert.deepEqual(contents(chat.lastSent()), ['Q1', 'A1', 'Q2']);
    assert.deepEqual(chat.service.branches(a2), [a2, chat.idOf('B2')]);
    await chat.service.regenerate(a1);
    assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'B1']);

    await chat.service.switchBranch(a1);
    await chat.ask('Q3');
    assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'A1', 'Q2', 'B2', 'Q3', 'ok']);
  });

  it('are known from the first snapshot that shows a reply, before it is written', async () => {
    const chat = await openTwoTurns(['B2', reply('C2', { reasoning_content: 'Hm' })]);
    const counts = {};
    chat.service.subscribe(() => {
      const { id, content } = chat.service.getSnapshot().messages.at(-1);
      counts[content] ??= chat.service.branches(id).length;
    });
    await chat.service.regenerate();
    await chat.service.regenerate();
    assert.include(counts, { B2: 2, Hm: 3, C2: 3 });
  });

  it('work in a service with no file', async () => {
    const chat = await openTwoTurns(['B2'], { chatFileName: undefined });
    const a2 = chat.idOf('A2');
    await chat.service.regenerate();
    await chat.service.switchBranch(a2);
    assert.deepEqual([chat.texts(), chat.service.branches(a2).length], [['Q1', 'A1', 'Q2', 'A2'], 2]);
    assert.isNull(await chat.file());
  });

  it('count a reply and its reasoning as one', async () => {
    const thinking = (text) => reply(text, { reasoning_content: `Hm, ${text}` });
    const chat = await openService({ replies: [thinking('A'), thinking('B')] });
    await chat.ask('Q');
    const first = chat.idOf('A');
    await chat.service.regenerate();
    assert.deepEqual(chat.texts(), ['Q', 'Hm, B', 'B']);
    assert.deepEqual(chat.service.branches(first), [first, chat.idOf('B')]);
  });

  it('neither run a tool again nor reopen a denial', async () => {
    const chat = await openService({
      replies: [calling(booking('a'), booking('b')), 'A', 'B', 'C'],
      tool: { needsApproval: true },
    });
    await chat.ask('Book');
    await chat.service.approve('a');
    await chat.service.deny('b');
    await chat.service.regenerate();
    await chat.service.regenerate(chat.idOf('Booked a'));
    assert.deepEqual(chat.shown(), ['Book', '', 'Booked a', 'denied', 'C']);
    assert.deepEqual(chat.runs, ['a']);
  });

  it('take a pending approval with them', async () => {
    const chat = await openService({ replies: [calling(booking('a'))], tool: { needsApproval: true } });
    await chat.ask('Book');
    const asked = chat.idOf('Book');
    await chat.service.edit(asked, 'Do not book');
    await chat.service.approve('a');
    assert.isEmpty([...chat.runs, ...chat.service.pendingApprovals()]);
    await chat.service.switchBranch(asked);
    await chat.service.approve('a');
    assert.deepEqual(chat.runs, ['a']);
  });

  it('refuse an unknown id, a reply to edit and blank text, and change nothing', async () => {
    const chat = await openTwoTurns();
    const { service } = chat;
    const before = await chat.file();
    throws(() => service.branches('none'), TypeError);
    await rejects(service.switchBranch('none'), TypeError);
    await rejects(service.regenerate('none'), TypeError);
    await rejects(service.edit('none', 'x'), TypeError);
    await rejects(service.edit(chat.idOf('A1'), 'x'), TypeError);
    await rejects(service.edit(chat.idOf('Q1'), ' '), TypeError);
    assert.deepEqual([await chat.file(), chat.texts()], [before, ['Q1', 'A1', 'Q2', 'A2']]);
  });
});

describe('a regeneration', () => {
  it('that fails leaves the old reply in view', async () => {
    const error = new Error('offline');
    const chat = await openTwoTurns([error]);
    await rejects(chat.service.regenerate(), error);
    for (const view of [chat, await chat.reopen()]) assert.deepEqual(view.shown(), ['Q1', 'A1', 'Q2', 'A2']);
  });

  it('that a filter ends after a checkpoint leaves the old reply in view', async () => {
    const gate = newGate();
    const filter = JSON.stringify({ target: 'stream', regex: 'secret', actions: [{ type: 'interrupt' }] });
    const chat = await openTwoTurns([streaming('The ', gate)], {
      files: { 'hooks/filter.json': filter },
      hooksDir: 'hooks',
    });
    const turn = chat.service.regenerate();
    const { onChunk } = await gate.reached;
    await nextWrite(chat.storage);
    onChunk('secret');
    await turn;
    for (const view of [chat, await chat.reopen()]) assert.deepEqual(view.shown(), ['Q1', 'A1', 'Q2', 'A2']);
  });

  it('that a crash cut short has the old reply as its alternative', async () => {
    const gate = newGate();
    const running = await openTwoTurns([streaming('B', gate)]);
    const old = running.idOf('A2');
    running.service.regenerate();
    await gate.reached;
    await nextWrite(running.storage);

    const chat = await running.afterCrash();
    const cut = chat.idOf('B');
    assert.deepEqual(chat.service.branches(cut), [old, cut]);
    await chat.service.switchBranch(cut);
    assert.equal(chat.shown().at(-1), 'B…');
    await chat.service.switchBranch(old);
    assert.deepEqual(chat.shown(), ['Q1', 'A1', 'Q2', 'A2']);
    running.service.interrupt();
  });
});
