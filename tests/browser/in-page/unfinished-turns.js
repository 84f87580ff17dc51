import { assert } from 'chai';
import { FILE_NAME, assertGoesOn, openStoredChat, stateOf } from '../../support/page/chat.js';
import { assistant, contents, jsonl, user } from '../../support/page/messages.js';
import { MARKER } from '../../support/page/storage.js';

const whole = [user('Hi'), assistant('Ahoy')];
const turnText = (first, last) => MARKER + jsonl(first, last);
const committed = turnText(...whole);
const lost = turnText(user('Lost'), assistant('Lost too'));

describe('a turn whose write was cut short', () => {
  const tails = {
    'inside its first row': lost.slice(0, 20),
    'at the end of its first row': lost.slice(0, lost.indexOf('\n')),
    'after its first row': lost.slice(0, lost.indexOf('\n') + 1),
    'inside its last row': lost.slice(0, -10),
    'just before its closing brace': lost.slice(0, -2),
    'after a megabyte of rows': (MARKER + jsonl(user('Lost'.repeat(250)))).repeat(1000),
  };
  for (const [where, tail] of Object.entries(tails)) {
    it(`${where} is hidden from every reader, and cut by the next append`, async () => {
      const chat = await openStoredChat(committed + tail);
      const { storage } = chat;
      assert.deepEqual(await storage.get('chats', FILE_NAME), whole);
      assert.equal(await (await storage.readFile('chats', FILE_NAME)).text(), committed);
      assert.deepEqual(await chat.session.damage(), []);
      assert.deepEqual(await stateOf(chat), { history: whole, transcript: whole, file: committed + tail });

      await assertGoesOn(chat);
      assert.deepEqual(contents(await chat.rows()), ['Hi', 'Ahoy', 'Still there?', 'ok']);
    });
  }

  it('is all or nothing wherever the cut falls', async () => {
    for (let length = 1; length <= lost.length; length += 1) {
      const { session } = await openStoredChat(lost.slice(0, length));
      const expected = length >= lost.trimEnd().length ? ['Lost', 'Lost too'] : [];
      assert.deepEqual(contents(await session.transcript()), expected, `cut at ${length}`);
    }
  });

  it('is not committed by an append through the store', async () => {
    const { storage, file } = await openStoredChat(committed + tails['after its first row']);
    await storage.set('chats', FILE_NAME, jsonl(user('Next')), true);
    assert.equal(await file(), committed + jsonl(user('Next')));
  });

  it('means nothing in another table', async () => {
    const { storage } = await openStoredChat('');
    await storage.set('logs', 'a.jsonl', MARKER + jsonl({ n: 1 }));
    await storage.set('logs', 'a.jsonl', MARKER + jsonl({ n: 2 }), true);
    assert.deepEqual(await storage.get('logs', 'a.jsonl'), [{ n: 1 }, { n: 2 }]);
  });
});
