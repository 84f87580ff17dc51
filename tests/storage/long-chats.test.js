import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, DBOPFS } from 'chatkeep';
import { chat, say, textsOf } from '../support/page/stores.js';

const TURNS = 120;
const question = (turn) => `Question ${turn} ${'~'.repeat(500)}`;

/** Opens a chat of 240 messages with `last`, beside the service that wrote all of it. */
async function openWithLast(last) {
  const requests = [];
  const options = {
    chat: (request) => (requests.push(request), chat(request)),
    storage: new DBOPFS({ backend: 'memory' }),
    chatFileName: 'a.jsonl',
  };
  const whole = await ChatService.create(options);
  for (let turn = 0; turn < TURNS; turn += 1) await say(whole, question(turn));
  return { whole, requests, service: await ChatService.create({ ...options, last }) };
}

describe('a chat that is opened with last', () => {
  it('shows its end, and more with each loadEarlier until there is no more', async () => {
    const { whole, service } = await openWithLast(6);
    const shown = () => [textsOf(service), service.getSnapshot().hasEarlier];
    assert.deepEqual(shown(), [textsOf(whole).slice(-6), true]);
    assert.equal(service.chat().messages().length, 6);
    await service.loadEarlier(100);
    assert.deepEqual(shown(), [textsOf(whole).slice(-106), true]);
    await service.loadEarlier();
    assert.deepEqual(shown(), [textsOf(whole).slice(-156), true]);
    await service.loadEarlier(1000);
    assert.deepEqual(shown(), [textsOf(whole), false]);
    assert.equal(whole.getSnapshot().hasEarlier, false);
  });

  it('never gives a part as the whole', async () => {
    const { whole, service } = await openWithLast(6);
    const [{ id }] = whole.getSnapshot().messages;
    const uses = (front) => [() => front.branches(id), () => front.chat().toJSON(), () => front.damage()];
    for (const use of uses(service)) assert.throws(use, { code: 'AI_CHAT_NOT_LOADED' });
    await service.loadEarlier(2 * TURNS);
    assert.deepEqual(
      uses(service).map((use) => use()),
      uses(whole).map((use) => use()),
    );
  });

  it('sends the model the whole chat, and still shows only its end', async () => {
    const { whole, service, requests } = await openWithLast(6);
    const before = textsOf(whole);
    await say(service, 'More');
    assert.deepEqual(
      requests.at(-1).messages.map(({ content }) => content),
      [...before, 'More'],
    );
    assert.deepEqual(textsOf(service), [...before.slice(-6), 'More', 're: More']);
  });

  it('loads what an edit of an early message needs', async () => {
    const { whole, service } = await openWithLast(6);
    await service.edit(whole.getSnapshot().messages[2].id, 'Other');
    assert.deepEqual(textsOf(service), [question(0), `re: ${question(0)}`, 'Other', 're: Other']);
    assert.equal(service.getSnapshot().hasEarlier, false);
  });
});
