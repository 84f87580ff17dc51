import { assert } from 'chai';
import DefaultExport, { PersistentAIChatSession, createPersistentAIChatSession } from 'chatkeep';
import { FILE_NAME, assertRefused, newEntity, openChat, openStoredChat } from '../../support/page/chat.js';
import { rejects, throws } from '../../support/page/failures.js';
import { assistant, contents, jsonl, reply, say, system, user } from '../../support/page/messages.js';
import { newStorage } from '../../support/page/storage.js';
import { stub } from '../../support/page/stubs.js';

const chat = () => reply('ok');
const optionsWith = (more) => ({ chat, storage: newStorage(), memory: false, ...more });

describe('making a session', () => {
  it('is the default export', () => {
    assert.strictEqual(DefaultExport, PersistentAIChatSession);
  });

  it('resolves itself from ready()', async () => {
    const session = new PersistentAIChatSession(optionsWith());
    assert.strictEqual(await session.ready(), session);
  });

  it('has loaded the chat when createPersistentAIChatSession() resolves', async () => {
    const { storage } = await openStoredChat(jsonl(user('Hi')));
    const session = await createPersistentAIChatSession(optionsWith({ storage, chatFileName: FILE_NAME }));
    assert.instanceOf(session, PersistentAIChatSession);
    assert.deepEqual(session.chatEntity.messages, [user('Hi')]);
  });

  it('waits for readiness in methods called straight after the constructor', async () => {
    const { storage } = await openStoredChat(jsonl(user('Hi')));
    const session = new PersistentAIChatSession(optionsWith({ storage, chatFileName: FILE_NAME }));
    const [history, transcript] = await Promise.all([session.history(), session.transcript()]);
    assert.deepEqual(history, [user('Hi')]);
    assert.deepEqual(transcript, [user('Hi')]);
  });

  it('can be subclassed', async () => {
    class Mine extends PersistentAIChatSession {}
    assert.instanceOf(await Mine.create(optionsWith()), Mine);
  });

  it('takes options without a prototype', async () => {
    const options = Object.assign(Object.create(null), optionsWith({ aiName: 'Pip' }));
    assert.equal((await PersistentAIChatSession.create(options)).aiName, 'Pip');
  });

  it('accepts any responseLength, to no effect', async () => {
    const { session, requests } = await openChat({ responseLength: Symbol('short') });
    await session.send(say('Hi'));
    assert.deepEqual(requests, [{ messages: [user('Hi')] }]);
  });
});

describe('bad options', () => {
  for (const [what, options] of Object.entries({ null: null, 'an array': [], 'a string': 'x', 'a Map': new Map() })) {
    it(`throw when they are ${what}`, () => {
      throws(() => new PersistentAIChatSession(options), TypeError);
    });
  }

  const cases = {
    'an unknown key': { temperature: 1 },
    'a chat that is no function': { chat: 'gpt' },
    'an aiName that is no string': { aiName: 7 },
    'a chatEntity that is no ChatEntity': { chatEntity: { messages: [] } },
    'an empty chatFileName': { chatFileName: '' },
    'a chatFileName that is no string': { chatFileName: 7 },
    'a loadExisting that is no boolean': { chatFileName: 'a.jsonl', loadExisting: 1 },
    'loadExisting with nothing to load': { loadExisting: true },
    'a memory that is no boolean': { memory: 'yes' },
    'a request that is no record': { request: [] },
    'a systemPrompt that is no string': { systemPrompt: 7 },
    'a storage without get and set': { storage: {} },
  };
  for (const [what, options] of Object.entries(cases)) {
    it(`throw from the constructor and reject create() for ${what}`, async () => {
      throws(() => new PersistentAIChatSession(optionsWith(options)), TypeError);
      await rejects(PersistentAIChatSession.create(optionsWith(options)), TypeError);
    });
  }

  it('throw for an ai whose methods are no functions', () => {
    for (const ai of [{}, 'gpt', { streamRequest: chat }, { fetchRequest: chat, streamRequest: 1 }]) {
      throws(() => new PersistentAIChatSession({ ai, storage: newStorage() }), TypeError);
    }
  });

  it('reject ready() and the other methods for a contextBuilder that is no function', async () => {
    const session = new PersistentAIChatSession(optionsWith({ contextBuilder: 'notes' }));
    await rejects(session.ready(), TypeError);
    await rejects(session.history(), TypeError);
    await rejects(session.send(say('Hi')), TypeError);
  });

  it('reject ready() for request.tools that is no array', async () => {
    const session = new PersistentAIChatSession(optionsWith({ request: { tools: {} } }));
    await rejects(session.ready(), TypeError);
  });
});

describe('the provider', () => {
  it('cannot be both ai and chat', async () => {
    const options = optionsWith({ ai: { fetchRequest: chat } });
    await rejects(PersistentAIChatSession.create(options), 'AMBIGUOUS_PROVIDER');
  });

  it('is given back by the ai getter, which is null for chat', async () => {
    const ai = { fetchRequest: chat };
    assert.strictEqual((await openChat({ ai })).session.ai, ai);
    assert.isNull((await openChat()).session.ai);
  });

  it('has its methods called on it', async () => {
    class Model {
      #name = 'local';
      fetchRequest() {
        return reply(`${this.#name} fetch`);
      }
      streamRequest() {
        return reply(`${this.#name} stream`);
      }
    }
    const { session } = await openChat({ ai: new Model() });
    assert.equal((await session.send(say('Hi'))).message.content, 'local fetch');
    assert.equal((await session.stream(say('Hi'))).message.content, 'local stream');
  });

  it('defaults to Arcane.ai.chat, looked up for each request', async () => {
    const session = await PersistentAIChatSession.create({ storage: newStorage(), memory: false });
    await assertRefused({ session, file: () => null }, () => session.send(say('Hi')), 'UNAVAILABLE');
    for (const text of ['first', 'second']) {
      stub(globalThis, 'Arcane', { ai: { chat: () => reply(text) } });
      assert.equal((await session.send(say('Hi'))).message.content, text);
    }
  });
});

describe('the system prompt', () => {
  const stored = jsonl(system('old'), system('older'), user('Hi'));

  it('is kept exactly, and wins over a stored one', async () => {
    const { session } = await openStoredChat(stored, { systemPrompt: ' new\n' });
    assert.deepEqual(await session.history(), [system(' new\n'), user('Hi')]);
  });

  it('falls back to the first system row', async () => {
    const { session } = await openStoredChat(stored);
    assert.deepEqual(await session.history(), [system('old'), user('Hi')]);
  });

  it('is none when it is whitespace', async () => {
    const { session } = await openStoredChat(stored, { systemPrompt: ' ' });
    assert.deepEqual(await session.history(), [user('Hi')]);
  });
});

describe('a given entity', () => {
  it('seeds the history, the prompt and the display name', async () => {
    const { entity, storage } = newEntity({ systemPrompt: 'sys' });
    entity.aiName = 'Pip';
    await entity.addUserMessage('Hi');
    const session = await PersistentAIChatSession.create(optionsWith({ chatEntity: entity, storage }));
    assert.strictEqual(session.chatEntity, entity);
    assert.equal(session.fileName, entity.fileName);
    assert.equal(session.aiName, 'Pip');
    assert.deepEqual(await session.history(), [system('sys'), user('Hi')]);
  });

  it('takes chatFileName and aiName from the options', async () => {
    const { entity, storage } = newEntity();
    await openChat({ chatEntity: entity, storage, chatFileName: 'trip.jsonl', aiName: 'Kit' });
    assert.include(entity, { fileName: 'trip.jsonl', aiName: 'Kit' });
  });

  it('is loaded from its own file with loadExisting', async () => {
    const { storage } = await openStoredChat(jsonl(user('Hi')));
    const { entity } = newEntity({ storage });
    entity.fileName = FILE_NAME;
    const options = optionsWith({ chatEntity: entity, storage, loadExisting: true });
    assert.deepEqual(await (await PersistentAIChatSession.create(options)).history(), [user('Hi')]);
  });
});

describe('loadExisting: false', () => {
  it('neither reads nor erases earlier rows', async () => {
    const chat = await openStoredChat(jsonl(user('Old'), assistant('Older')), { loadExisting: false });
    assert.deepEqual(await chat.session.transcript(), []);
    await chat.session.send(say('New'));
    assert.deepEqual(chat.lastSent(), [user('New')]);
    assert.deepEqual(contents(await chat.rows()), ['Old', 'Older', 'New', 'ok']);
  });

  it('still reads what others append after it opened', async () => {
    const chat = await openStoredChat(jsonl(user('Old')), { loadExisting: false });
    await (await chat.reopen()).session.send(say('Other'));
    await chat.session.send(say('New'));
    assert.deepEqual(contents(chat.lastSent()), ['Other', 'ok', 'New']);
  });
});
