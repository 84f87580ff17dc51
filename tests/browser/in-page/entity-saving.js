import { assert } from 'chai';
import { FILE_NAME, newEntity, openChat, openChatMidTurn, openStoredChat } from '../../support/page/chat.js';
import { rejects, throws } from '../../support/page/failures.js';
import {
  assistant,
  call,
  contents,
  jsonl,
  reply,
  say,
  system,
  toolResult,
  untimed,
  user,
} from '../../support/page/messages.js';
import { MARKER, interceptedStorage } from '../../support/page/storage.js';

const exchange = [user('Hi'), assistant('Ahoy')];
const stored = jsonl(...exchange.map((row) => ({ ...row, timestamp: 1, mood: 'calm' })));

describe('load()', () => {
  it("replaces the rows with the file's, and resolves the transcript", async () => {
    const { entity } = newEntity({ storage: (await openStoredChat(stored)).storage });
    entity.messages = [user('Draft')];
    entity.fileName = FILE_NAME;
    assert.deepEqual(
      await entity.load(),
      exchange.map((row) => ({ ...row, timestamp: 1 })),
    );
    assert.deepEqual(entity.messages, exchange);
    assert.isTrue(entity.saved);
  });

  it('finds an empty chat where there is no file, and makes none', async () => {
    const { entity, file } = newEntity();
    assert.deepEqual(await entity.load(), []);
    assert.isNull(await file());
  });

  it("brings another session's turn into the views", async () => {
    const chat = await openChat();
    await (await chat.reopen()).session.send(say('Hi'));
    assert.deepEqual(await chat.session.history(), []);
    await chat.entity.load();
    assert.deepEqual(contents(await chat.session.history()), ['Hi', 'ok']);
  });
});

describe('assigning messages', () => {
  it('replaces the rows in memory only, with a copy', async () => {
    const { session, entity, file } = await openStoredChat(stored);
    const rows = [user('Other')];
    entity.messages = rows;
    rows[0].content = 'Changed';
    entity.messages.pop();
    assert.deepEqual(await session.history(), [user('Other')]);
    assert.isFalse(entity.saved);
    assert.equal(await file(), stored);
  });

  it('needs an array', () => {
    const { entity } = newEntity();
    assert.throws(() => (entity.messages = 'Hi'), TypeError);
  });

  const asking = assistant('', { tool_calls: [call('a', 'Port A')] });
  const incoherent = {
    'a result without its call': [user('Hi'), toolResult('a')],
    'a call that is passed over': [asking, user('Hi')],
    'a call answered twice': [asking, toolResult('a'), toolResult('a')],
    'an unknown role': [{ role: 'narrator', content: 'Hi' }],
    'a row that is no record': ['Hi'],
  };
  for (const [what, rows] of Object.entries(incoherent)) {
    it(`throws for ${what}, and changes nothing`, async () => {
      const { entity } = await openStoredChat(stored);
      throws(() => (entity.messages = rows), 'INCOHERENT_PERSISTENCE');
      assert.deepEqual(entity.messages, exchange);
    });
  }

  it('fails a write that was still queued', async () => {
    const { storage, holdNextWrite } = interceptedStorage();
    const { entity, rows } = newEntity({ storage });
    const write = holdNextWrite();
    const begun = entity.addUserMessage('Begun');
    await write.reached;
    const queued = entity.addUserMessage('Queued');
    entity.messages = [];
    write.open();
    await Promise.all([begun, rejects(queued, 'TRANSACTION_SETTLED')]);
    assert.deepEqual(contents(await rows()), ['Begun']);
  });

  it('fails a turn that is out', async () => {
    const { entity, gate, turn, file } = await openChatMidTurn((session) => session.send(say('Hi')));
    entity.messages = [user('Other')];
    gate.open(reply('Ahoy'));
    await rejects(turn, 'TRANSACTION_SETTLED');
    assert.deepEqual(entity.messages, [user('Other')]);
    assert.isNull(await file());
  });
});

describe('save()', () => {
  it('appends the unwritten rows as one turn, once', async () => {
    const { entity, file } = await openStoredChat(stored);
    entity.messages = [...entity.messages, user('More'), assistant('Aye')];
    assert.isTrue(await entity.save());
    assert.isTrue(entity.saved);
    await entity.save();
    const text = await file();
    assert.equal(text.slice(0, stored.length), stored);
    const added = text.slice(stored.length).trimEnd().split('\n');
    assert.deepEqual(
      added.map((line) => line.startsWith(MARKER)),
      [true, false],
    );
    assert.deepEqual(untimed(added.map((line) => JSON.parse(line))), [user('More'), assistant('Aye')]);
  });

  it('stores no system row, raw call or raw result', async () => {
    const { entity, rows, file } = newEntity();
    const asking = assistant('', { tool_calls: [call('call-1', 'Port A')] });
    entity.messages = [system('sys'), user('Swim?'), asking, toolResult('call-1'), assistant('Yes')];
    await entity.save();
    assert.deepEqual(contents(await rows()), ['Swim?', 'Port A', 'Yes']);
    assert.notInclude(await file(), 'call-1');
  });

  it('resolves false when there is nothing worth keeping', async () => {
    const { entity, file } = newEntity({ systemPrompt: 'sys' });
    assert.isFalse(await entity.save());
    assert.isNull(await file());
  });

  it('can be tried again after a failed write', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const { entity, rows } = newEntity({ storage });
    entity.messages = exchange;
    const full = failNextWrite();
    await rejects(entity.save(), full);
    assert.isFalse(entity.saved);
    await entity.save();
    assert.deepEqual(untimed(await rows()), exchange);
  });

  const rewrites = { changed: [user('Hello'), assistant('Ahoy')], dropped: [user('Hi')] };
  for (const [what, messages] of Object.entries(rewrites)) {
    it(`needs a new fileName once a stored row was ${what}`, async () => {
      const { entity, file, rows } = await openStoredChat(stored);
      entity.messages = messages;
      const error = await rejects(entity.save(), 'INCOHERENT_PERSISTENCE');
      assert.include(error.message, 'fileName');

      entity.fileName = 'copy.jsonl';
      await entity.save();
      assert.deepEqual(untimed(await rows()), messages);
      entity.fileName = FILE_NAME;
      assert.equal(await file(), stored);
    });
  }
});
