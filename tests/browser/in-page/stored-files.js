import { assert } from 'chai';
import { assertGoesOn, chatPath, openChat, openStoredChat } from '../../support/page/chat.js';
import { rejection } from '../../support/page/failures.js';
import { answer, assistant, call, contents, jsonl, reply, say, toolResult, user } from '../../support/page/messages.js';
import { BACKEND, filesMentioning } from '../../support/page/disk.js';
import { directoryAt } from '../../support/page/opfs.js';
import { MARKER, newStorage } from '../../support/page/storage.js';
import { stubClock } from '../../support/page/stubs.js';

describe("a chat's file", () => {
  it('has one row a line, with ordered keys, and marks all but the last row of a turn', async () => {
    stubClock(5000);
    const { session, file } = await openChat({
      aiName: 'Pip',
      replies: [reply('Hm ⛵', { tool_calls: [call('a', 'Port A')] })],
    });
    await session.send(say('Swim?\nNow'));
    await session.send(answer(toolResult('a', { status: 'done', name: 'tide', message: 'Low' })));
    assert.deepEqual((await file()).split('\n'), [
      `${MARKER}{"role":"user","content":"Swim?\\nNow","timestamp":5000}`,
      `${MARKER}{"role":"assistant","content":"Hm ⛵","name":"Pip","timestamp":5000}`,
      '{"role":"tool","content":"Port A","name":"tide","status":"requested","timestamp":5000}',
      `${MARKER}{"role":"tool","content":"Low","name":"tide","status":"done","timestamp":5000}`,
      '{"role":"assistant","content":"ok","name":"Pip","timestamp":5000}',
      '',
    ]);
  });

  it('gets a name of its own, even in the same millisecond', async () => {
    stubClock(5000);
    const options = { storage: newStorage(), chatFileName: undefined };
    const chats = [await openChat(options), await openChat(options)];
    assert.notEqual(chats[0].session.fileName, chats[1].session.fileName);
    for (const { session } of chats) {
      assert.match(session.fileName, /^chat-5000(-\d{1,10}){4}\.jsonl$/);
      await session.send(say(session.fileName));
    }
    for (const chat of chats) {
      assert.deepEqual(contents(await (await chat.reopen()).session.history()), [chat.session.fileName, 'ok']);
    }
  });

  const names = {
    'slashes, spaces and 900 characters': `trips/Ω ${'x'.repeat(900)}.jsonl`,
    'no extension': 'trip',
    'the extension .json': 'trip.json',
  };
  for (const [what, chatFileName] of Object.entries(names)) {
    it(`may have a name with ${what}`, async () => {
      const chat = await openChat({ chatFileName, systemPrompt: 'Be brief' });
      assert.equal(chat.session.fileName, chatFileName);
      await assertGoesOn(chat);
      await assertGoesOn(chat);
      assert.deepEqual(await chat.storage.getAllKeys('chats'), [chatFileName]);
      const text = await (await chat.storage.readFile('chats', chatFileName)).text();
      assert.include(text, 'Still there?');
      assert.notInclude(text, 'Be brief');
    });
  }

  it('keeps old rows byte for byte, and names only new ones', async () => {
    const old =
      '{ "content":"Hi", "role":"user", "mood":[1.0] }\n' + jsonl(assistant('Ahoy', { reasoning_content: 'Hm' }));
    const { session, entity, file, rows } = await openStoredChat(old, { aiName: 'Pip' });
    await entity.addUserMessage('Aside');
    await session.send(say('Again'));
    assert.equal((await file()).slice(0, old.length), old);
    assert.deepEqual(
      (await rows()).map((row) => row.name),
      [undefined, undefined, undefined, undefined, 'Pip'],
    );
  });

  it('is read whole when it is megabytes of multi-byte text', async () => {
    const rows = Array.from({ length: 5000 }, (_, index) => user(`${index} ${'⛵🌊é'.repeat(100)}`));
    const { session } = await openStoredChat(jsonl(...rows));
    assert.deepEqual(await session.history(), rows);
  });

  it("is not made in the browser's storage by the memory back end", async () => {
    const secret = crypto.randomUUID();
    const chat = await openChat({ storage: newStorage({ backend: 'memory' }) });
    await chat.session.send(say(secret));
    await assertGoesOn(chat);
    assert.isEmpty(await filesMentioning(secret));
  });

  // IndexedDB has no handles. indexeddb.js has its own unreadable file.
  if (BACKEND !== 'opfs') return;

  it('is an error, not an empty chat, when it cannot be read', async () => {
    const storage = newStorage();
    await directoryAt(chatPath(storage.applicationId), { create: true });
    const error = await rejection(openChat({ storage }));
    assert.instanceOf(error, Error);
  });

  it('stays as it was while something else holds it open for writing', async () => {
    const chat = await openStoredChat(jsonl(user('Hi')));
    const chats = await chat.storage.getTableHandle('chats');
    const writable = await (await chats.getFileHandle(chat.session.fileName)).createWritable();
    const error = await rejection(chat.session.send(say('lost')));
    await writable.abort();
    assert.equal(error.name, 'NoModificationAllowedError');
    assert.equal(await chat.file(), jsonl(user('Hi')));
    await assertGoesOn(chat);
  });
});
