import { assert } from 'chai';
import { ChatEntity, DBOPFS, PersistentAIChatSession } from 'chatkeep';
import { WITHOUT_OPFS } from '../../support/page/changed-worker.js';
import { FILE_NAME, assertGoesOn, chatPath, openChat } from '../../support/page/chat.js';
import { assertFailure, rejection, rejects } from '../../support/page/failures.js';
import { assistant, contents, jsonl, reply, say, user } from '../../support/page/messages.js';
import { readText } from '../../support/page/opfs.js';
import { newStorage } from '../../support/page/storage.js';
import { stub, stubClock } from '../../support/page/stubs.js';

/** The least that a host must offer. The private field fails any call that loses `this`. */
class HostStore {
  #files = new Map();
  writes = [];

  async get(table, key) {
    const lines = this.#files.get(`${table}/${key}`)?.split('\n');
    return lines?.filter(Boolean).map((line) => JSON.parse(line)) ?? null;
  }

  async set(table, key, value, append) {
    this.writes.push([table, key, value, append]);
    const path = `${table}/${key}`;
    const kept = (append && this.#files.get(path)) || '';
    this.#files.set(path, kept + (typeof value === 'string' ? value : JSON.stringify(value)));
    return append || this.get(table, key);
  }
}

const createWithoutStorage = () => PersistentAIChatSession.create({ chat: () => reply('ok'), memory: false });
const failingRead = (error) => ({ get: () => Promise.reject(error), set() {} });

describe("a host's own store", () => {
  it('gets each turn as one unmarked append', async () => {
    stubClock(5000);
    const chat = await openChat({ storage: new HostStore() });
    await chat.session.send(say('Hi'));
    const text = jsonl({ ...user('Hi'), timestamp: 5000 }, assistant('ok', { timestamp: 5000 }));
    assert.deepEqual(chat.storage.writes, [['chats', FILE_NAME, text, true]]);
    await assertGoesOn(chat);
  });

  it('gets no empty line when the chat goes on after a reload', async () => {
    const chat = await openChat({ storage: new HostStore() });
    await chat.session.send(say('One'));
    await (await chat.reopen()).session.send(say('Two'));
    assert.match(chat.storage.writes.map(([, , text]) => text).join(''), /^(\{.+\}\n){4}$/);
  });

  it('keeps the memory note', async () => {
    const chat = await openChat({ storage: new HostStore(), memory: true, replies: ['ok', 'Sails.'] });
    await chat.session.send(say('Hi'));
    await chat.session.settleMemory();
    assert.equal((await chat.storage.get('memories', `memory-${FILE_NAME}`))[0].memory, 'Sails.');
    assert.equal(await (await chat.reopen()).session.memory(), 'Sails.');
  });

  it('may give a chat as text', async () => {
    const { session } = await openChat({ storage: { get: () => jsonl(user('Hi')), set() {} } });
    assert.deepEqual(await session.history(), [user('Hi')]);
  });

  it("shows one session another's turns", async () => {
    const first = await openChat({ storage: new HostStore() });
    const second = await first.reopen();
    await first.session.send(say('One'));
    await second.session.send(say('Two'));
    assert.deepEqual(contents(second.lastSent()), ['One', 'ok', 'Two']);
  });

  it('is found at globalThis.dbopfs by sessions and entities', async () => {
    const host = new HostStore();
    stub(globalThis, 'dbopfs', host);
    const session = await createWithoutStorage();
    await session.send(say('Hi'));
    const entity = new ChatEntity();
    entity.fileName = session.fileName;
    assert.deepEqual(contents(await entity.load()), ['Hi', 'ok']);
    assert.lengthOf(host.writes, 1);
  });

  it('gives way to the storage option', async () => {
    const host = new HostStore();
    stub(globalThis, 'dbopfs', host);
    await (await openChat()).session.send(say('Hi'));
    assert.isEmpty(host.writes);
  });
});

describe('a failed read', () => {
  it('keeps its class and gains a code', async () => {
    const error = await rejection(openChat({ storage: failingRead(new RangeError('bad sector')) }));
    assert.instanceOf(error, RangeError);
    assert.equal(error.code, 'AI_CHAT_INCOHERENT_PERSISTENCE');
  });

  it('keeps a code of its own', async () => {
    const error = Object.assign(new Error('bad sector'), { code: 'EIO' });
    await rejects(openChat({ storage: failingRead(error) }), error);
    assert.equal(error.code, 'EIO');
  });
});

describe('without any storage given', () => {
  it('chats go to the app "default", and no global is set', async () => {
    const globals = Object.keys(globalThis);
    const session = await createWithoutStorage();
    await session.send(say('Hi'));
    assert.include(await readText(chatPath('default', session.fileName)), '"Hi"');
    assert.lengthOf(await new DBOPFS().get('chats', session.fileName), 2);
    assert.deepEqual(Object.keys(globalThis), globals);
  });
});

describe('storage that cannot be opened', () => {
  it('fails create(), and says why', async () => {
    const error = await rejects(
      openChat({ storage: newStorage({ workerUrl: WITHOUT_OPFS }) }),
      'PERSISTENCE_UNAVAILABLE',
    );
    assertFailure(error.cause, 'APP_DATA_STORAGE_UNAVAILABLE');
  });

  it('names the other back ends, and is never swapped for one', async () => {
    const storage = newStorage({ workerUrl: WITHOUT_OPFS });
    const error = await rejects(storage.readyPromise, 'APP_DATA_STORAGE_UNAVAILABLE');
    assert.include(error.message, 'memory');
    assert.isFalse(storage.ready);
    await rejects(storage.set('notes', 'a.txt', 'x'), 'APP_DATA_STORAGE_UNAVAILABLE');
  });
});
