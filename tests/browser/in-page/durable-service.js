import { assert } from 'chai';
import { ChatService, ChatServiceConfiguration, DBOPFS } from 'chatkeep';
import { FILE_NAME, openChat } from '../../support/page/chat.js';
import { filesMentioning } from '../../support/page/disk.js';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { calling, contents, reply, say, user } from '../../support/page/messages.js';
import { assertServiceGoesOn, booking, nextWrite, openService, streaming } from '../../support/page/service.js';
import { interceptedStorage, newStorage } from '../../support/page/storage.js';
import { DONE, event, mockTransport, says } from '../../support/page/wire.js';

describe('a durable service', () => {
  it('is the same after a reload, ids, times and session id included', async () => {
    const chat = await openService({
      replies: [reply('One moment', { reasoning_content: 'Hm', tool_calls: [booking('a')] }), 'Done'],
    });
    await chat.ask('Book ⛵');
    assert.deepEqual(chat.texts(), ['Book ⛵', 'Hm', 'One moment', 'Booked a', 'Done']);
    const again = await chat.reopen();
    assert.deepEqual(again.service.chat().toJSON(), chat.service.chat().toJSON());
    await assertServiceGoesOn(again);
  });

  it('can be a subclass, which need not wait for the load', async () => {
    const first = await openService();
    await first.ask('One');
    class Counting extends ChatService {
      async *createStream() {
        yield { type: 'content', text: `${this.chat().messages().length} so far` };
      }
    }
    const service = new Counting(
      Object.assign(new ChatServiceConfiguration(), { storage: first.storage, chatFileName: FILE_NAME }),
    );
    service.chat().user('Two');
    await service.send();
    assert.deepEqual((await first.reopen()).texts(), ['One', 'ok', 'Two', '3 so far']);
  });

  it('saves the question before the request, even if the write is not awaited', async () => {
    const chat = await openService({ replies: [async () => reply((await chat.rows()).at(-1).content)] });
    chat.service.chat().user('Swim?');
    await chat.service.send();
    assert.deepEqual(chat.texts(), ['Swim?', 'Swim?']);
  });

  it('does not ask the model if the question cannot be saved', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const chat = await openService({ storage });
    const error = failNextWrite();
    await Promise.all([rejects(chat.service.chat().user('Lost'), error), rejects(chat.service.send(), error)]);
    assert.isEmpty(chat.requests);
    assert.isEmpty(chat.shown());
    await assertServiceGoesOn(chat);
  });

  it('reports a reply that cannot be saved, and does not show it as saved', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const chat = await openService({ storage });
    await chat.service.chat().user('Swim?');
    const error = failNextWrite();
    await rejects(chat.service.send(), error);
    assert.strictEqual(chat.service.getSnapshot().error, error);
    assert.deepEqual(chat.texts(), ['Swim?']);
    await assertServiceGoesOn(chat);
  });

  it('checkpoints only what is new, and after a crash has that text as an interrupted reply', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [streaming('The tide ', gate)] });
    const turn = chat.ask('Swim?');
    const { onChunk } = await gate.reached;
    await nextWrite(chat.storage);
    onChunk('is low');
    await nextWrite(chat.storage);
    onChunk(' today');
    assert.deepEqual(contents((await chat.rows()).filter(({ type }) => type === 'draft')), ['The tide ', 'is low']);

    const crashed = await chat.afterCrash();
    assert.deepEqual(crashed.shown(), ['Swim?', 'The tide is low…']);
    assert.deepEqual(crashed.texts(), ['Swim?']);
    assert.include(crashed.service.getSnapshot(), { status: 'idle', draft: null });
    await assertServiceGoesOn(crashed);
    assert.equal(crashed.lastSent()[1].content, 'The tide is low');

    gate.open(reply('The tide is low today'));
    await turn;
    assert.deepEqual((await chat.reopen()).shown(), ['Swim?', 'The tide is low today']);
  });

  it('keeps an interrupted reply, marked, to its last word', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [streaming('The ti', gate)] });
    const turn = chat.ask('Swim?');
    await gate.reached;
    chat.service.interrupt();
    await turn;
    assert.deepEqual((await chat.reopen()).shown(), ['Swim?', 'The ti…']);
  });

  it('sends reasoning and signatures back after a reload', async () => {
    const signature = { google: { thought_signature: 'c2ln' } };
    const delta = { reasoning_content: 'Hm', tool_calls: [{ index: 0, ...booking('a'), extra_content: signature }] };
    const chat = await openService({
      ai: mockTransport([new Response(event(delta) + DONE)]).ai,
      tool: { needsApproval: true },
    });
    await chat.ask('Book');

    const { ai, sent } = mockTransport([says('Done')]);
    await (await chat.afterCrash({ ai })).service.approve('a');
    const [, called] = sent[0].body.messages;
    assert.equal(called.reasoning_content, 'Hm');
    assert.deepEqual(called.tool_calls, [{ ...booking('a'), extra_content: signature }]);
  });

  it('stores no key, address or system prompt, and leaves no byte when deleted', async () => {
    const [secret, words] = [crypto.randomUUID(), crypto.randomUUID()];
    const responses = [new Response(event({ reasoning_content: 'Hm', content: 'ok' }) + DONE)];
    const { ai } = mockTransport(responses, { apiKey: secret, baseURL: `http://model.test/${secret}` });
    const chat = await openService({ ai, systemPrompt: secret });
    await chat.ask(words);
    assert.isEmpty(await filesMentioning(secret));
    assert.isNotEmpty(await filesMentioning(words));
    await chat.storage.delete('chats', FILE_NAME);
    assert.isEmpty(await filesMentioning(words));
  });

  it('does not add its prompt files again on each load', async () => {
    let chat = await openService({ files: { 'brief.md': 'I sail.' }, userPromptPaths: ['brief.md'] });
    for (const question of ['One', 'Two']) {
      await chat.ask(question);
      chat = await chat.reopen();
    }
    assert.deepEqual(chat.texts(), ['I sail.', 'One', 'ok', 'Two', 'ok']);
  });

  it('writes nothing by loading, clearing or switching nothing', async () => {
    const chat = await openService({ files: { 'brief.md': 'I sail.' }, userPromptPaths: ['brief.md'] });
    chat.service.chat().clear();
    await rejects(chat.service.switchBranch('none'), TypeError);
    assert.deepEqual(await chat.storage.getTableNames(true), []);
  });
});

describe('chat.clear() on a durable chat', () => {
  it('starts afresh, and keeps what is stored as another branch', async () => {
    const chat = await openService({ replies: ['Ahoy'] });
    await chat.ask('Old');
    const [before, old] = [await chat.file(), chat.idOf('Old')];
    chat.service.chat().clear();
    assert.isEmpty(chat.texts());
    await chat.ask('New');
    assert.deepEqual(chat.lastSent(), [user('New')]);
    assert.equal((await chat.file()).slice(0, before.length), before);

    const again = await chat.reopen();
    assert.deepEqual(again.texts(), ['New', 'ok']);
    await again.service.switchBranch(old);
    assert.deepEqual(again.texts(), ['Old', 'Ahoy']);
  });

  it('leaves the reply under way behind, even if a crash follows at once', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [streaming('The ti', gate)] });
    const turn = chat.ask('Swim?');
    await gate.reached;
    await nextWrite(chat.storage);
    chat.service.chat().clear();
    await turn;
    const text = await chat.file();
    await chat.storage.set('chats', 'cut.jsonl', text.slice(0, text.indexOf('\n', text.indexOf('"head"'))));
    for (const chatFileName of [FILE_NAME, 'cut.jsonl']) assert.isEmpty((await chat.reopen({ chatFileName })).shown());
  });
});

describe('a store that appends by replacing the value', () => {
  class Reversing extends DBOPFS {
    async get(table, key) {
      const text = await super.get(table, `${key}.txt`);
      return text && [...text].reverse().join('');
    }

    async set(table, key, value, append) {
      const text = ((append && (await this.get(table, key))) || '') + value;
      return super.set(table, `${key}.txt`, [...text].reverse().join(''));
    }

    subscribeChanges(listener) {
      return super.subscribeChanges(({ detail }) =>
        listener({ detail: { ...detail, fileName: detail.fileName.slice(0, -4) } }),
      );
    }
  }
  const newStore = () => new Reversing({ applicationId: newStorage().applicationId });

  it("does not end a service's turn with that turn's own writes", async () => {
    const chat = await openService({ storage: newStore(), replies: [calling(booking('a'))] });
    await chat.ask('Book');
    assert.deepEqual((await chat.reopen()).texts(), ['Book', '', 'Booked a', 'ok']);
  });

  it('does not make a session forget its pending call', async () => {
    const call = { ...booking('a'), function: { name: 'book', arguments: '{"message":"Booking"}' } };
    const { session } = await openChat({ storage: newStore(), replies: [calling(call)] });
    await session.send(say('Book'));
    await session.send({ message: { role: 'tool', tool_call_id: 'a', content: 'raw', message: 'Booked' } });
    assert.deepEqual(contents(await session.transcript()), ['Book', 'Booking', 'Booked', 'ok']);
  });
});
