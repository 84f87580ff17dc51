import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { mapBackend } from '../support/page/map-backend.js';
import { say, serviceOn, textsOf } from '../support/page/stores.js';

async function newChat(...questions) {
  const backend = mapBackend();
  const storage = new DBOPFS({ backend });
  const service = await serviceOn(storage, 'a.jsonl');
  for (const text of questions) await say(service, text);
  return { backend, service, library: new ChatLibrary(storage) };
}

describe('a stored chat that is changed', () => {
  it('is read with the metadata and arguments that came after an earlier read', async () => {
    const { service, library } = await newChat('pay');
    await library.read('a.jsonl');
    await service.annotate(service.getSnapshot().messages[0].id, { vote: 1 });
    await service.approve(service.pendingApprovals()[0].id, { args: { euros: 5 } });
    const { messages } = await library.read('a.jsonl');
    assert.deepEqual(
      [messages[0].metadata, messages[1].tool_calls[0].function.arguments],
      [{ vote: 1 }, '{"euros":5}'],
    );
  });

  it('keeps of its metadata what JSON does, as a message does', async () => {
    const { library } = await newChat('One');
    await library.update('a.jsonl', {
      metadata: { seenAt: new Date(0), from: { page: new URL('https://tides.test/') } },
    });
    assert.deepEqual((await library.list())[0].metadata, {
      seenAt: '1970-01-01T00:00:00.000Z',
      from: { page: 'https://tides.test/' },
    });
  });

  it('keeps the objects of the messages that an erasure did not touch', async () => {
    const { service } = await newChat('One', 'Two');
    const before = service.getSnapshot().messages;
    await service.erase(before[1].id);
    await service.annotate(before[3].id, { vote: 1 });
    await say(service, 'Six');
    const places = service.getSnapshot().messages.map((message) => before.indexOf(message));
    assert.deepEqual(places, [0, 2, -1, -1, -1]);
  });

  it('keeps nothing of an erased message that was restored from JSON', async () => {
    const { backend, service } = await newChat('quokka', 'Two');
    for (let times = 0; times < 2; times += 1) await service.chat().restore(service.chat().toJSON());
    for (const { id } of service.getSnapshot().messages.slice(0, 2)) await service.erase(id);
    assert.deepEqual([textsOf(service), backend.mentions('quokka')], [['Two', 're: Two'], []]);
  });

  it('refuses an answer to an approval, which goes on waiting', async () => {
    const { service } = await newChat('pay');
    await assert.rejects(service.respond(service.pendingApprovals()[0].id, 'paid'), {
      name: 'TypeError',
      message: /no call has waited .* for an answer/,
    });
    assert.equal(service.pendingApprovals().length, 1);
  });
});
