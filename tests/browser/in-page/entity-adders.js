import { assert } from 'chai';
import { newEntity, openChat } from '../../support/page/chat.js';
import { rejects, throws } from '../../support/page/failures.js';
import {
  answer,
  assistant,
  call,
  contents,
  requested,
  say,
  system,
  toolResult,
  untimed,
  user,
} from '../../support/page/messages.js';
import { MARKER, interceptedStorage } from '../../support/page/storage.js';

const noJob = { extractMemory: false };
const exchange = { id: 'a', name: 'tide', arguments: { message: 'Port A' }, result: { metres: 0.4 } };
const turn = { requestMessage: user('Hi'), assistantMessage: assistant('Ahoy'), ...noJob };
const asking = { ...turn, assistantMessage: assistant('', { tool_calls: [call('a', 'Port A'), call('b', 'Port B')] }) };

const ADDERS = {
  addUserMessage: (entity, persist) => entity.addUserMessage('Hi', { persist }),
  addAIMessage: (entity, persist) => entity.addAIMessage('Ahoy', { persist, ...noJob }),
  addToolExchange: (entity, persist) => entity.addToolExchange({ ...exchange, persist }),
  addTurn: (entity, messagePersist) => entity.addTurn({ ...turn, messagePersist }),
};

describe('a new ChatEntity', () => {
  it('has only its prompt, which is never stored', async () => {
    const { entity, rows } = newEntity({ systemPrompt: 'sys' });
    assert.include(entity, { persist: true, aiName: '' });
    assert.match(entity.fileName, /^chat-\d+(-\d+){4}\.jsonl$/);
    assert.deepEqual(entity.messages, [system('sys')]);
    assert.deepEqual(entity.transcript, []);
    await entity.addUserMessage('Hi');
    assert.deepEqual(untimed(await rows()), [user('Hi')]);
  });

  it('takes blank text from its adders, and shows none of it', async () => {
    const { entity } = newEntity();
    for (const text of ['', '\n']) {
      await entity.addUserMessage(text);
      await entity.addAIMessage(text, noJob);
    }
    await entity.addUserMessage('Hi');
    assert.deepEqual(contents(entity.transcript), ['Hi']);
  });
});

for (const [name, add] of Object.entries(ADDERS)) {
  describe(`every adder: ${name}`, () => {
    it('resolves true once it has written', async () => {
      const { entity, rows } = newEntity();
      assert.isTrue(await add(entity, true));
      assert.deepEqual(contents(await rows()), contents(entity.transcript));
      assert.isTrue(entity.saved);
    });

    it('resolves false and keeps nothing when told not to persist', async () => {
      const { entity, file } = newEntity();
      assert.isFalse(await add(entity, false));
      assert.deepEqual(entity.messages, []);
      assert.isNull(await file());
    });

    it('undoes itself when the write fails', async () => {
      const { storage, failNextWrite } = interceptedStorage();
      const { entity, rows } = newEntity({ storage });
      await entity.addUserMessage('Before');
      const full = failNextWrite();
      await rejects(add(entity, true), full);
      assert.deepEqual(entity.messages, [user('Before')]);
      await entity.addUserMessage('After');
      assert.deepEqual(contents(await rows()), ['Before', 'After']);
    });
  });
}

describe('adders', () => {
  it('write in the order of their calls, awaited or not', async () => {
    const { entity, rows } = newEntity();
    const texts = ['1', '2', '3', '4', '5'];
    await Promise.all(texts.map((text) => entity.addUserMessage(text)));
    assert.deepEqual(contents(await rows()), texts);
  });

  it('undo only the failed one of several', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const { entity, rows } = newEntity({ storage });
    const full = failNextWrite();
    await Promise.all([rejects(entity.addUserMessage('Lost'), full), entity.addUserMessage('Kept')]);
    assert.deepEqual(entity.messages, [user('Kept')]);
    assert.deepEqual(contents(await rows()), ['Kept']);
  });

  it("reach a bound session's history and requests", async () => {
    const chat = await openChat();
    await chat.entity.addUserMessage('Aside');
    assert.deepEqual(await chat.session.history(), [user('Aside')]);
    await chat.session.send(say('Hi'));
    assert.deepEqual(chat.lastSent(), [user('Aside'), user('Hi')]);
  });

  it('mark rows that are excluded from memory, and still show them', async () => {
    const { entity, rows } = newEntity();
    await entity.addUserMessage('Hi', { hidden: true });
    await entity.addAIMessage(42, noJob);
    const shown = [user('Hi'), assistant('42')];
    assert.deepEqual(
      untimed(await rows()),
      shown.map((row) => ({ ...row, memory_excluded: true })),
    );
    assert.deepEqual(untimed(entity.transcript), shown);
    assert.deepEqual(entity.messages, shown);
  });

  it('throw a plain Error for text of the wrong type', () => {
    const { entity } = newEntity();
    for (const text of [undefined, null, {}, true]) {
      throws(() => entity.addUserMessage(text), Error);
      throws(() => entity.addAIMessage(text), Error);
    }
    throws(() => entity.addUserMessage(7), Error);
    assert.deepEqual(entity.messages, []);
  });
});

describe('addToolExchange', () => {
  it('stays raw until an assistant row follows, and stores only the request', async () => {
    const { entity, rows } = newEntity();
    await entity.addToolExchange(exchange);
    assert.deepEqual(entity.messages, [
      assistant('', { tool_calls: [call('a', 'Port A')] }),
      toolResult('a', { content: '{"metres":0.4}' }),
    ]);
    assert.deepEqual(untimed(await rows()), [requested('Port A')]);
    await entity.addAIMessage('Low tide', noJob);
    assert.deepEqual(entity.messages, [assistant('Port A'), assistant('Low tide')]);
  });

  it('takes strings as they are', async () => {
    const { entity } = newEntity();
    const text = '{ "message": "Port A" }';
    await entity.addToolExchange({ ...exchange, arguments: text, result: 'low' });
    const [raw, result] = entity.messages;
    assert.equal(raw.tool_calls[0].function.arguments, text);
    assert.equal(result.content, 'low');
  });

  it('throws for bad input', () => {
    const { entity } = newEntity();
    throws(() => entity.addToolExchange({ ...exchange, arguments: { port: 'A' } }), 'TOOL_MESSAGE_REQUIRED');
    throws(() => entity.addToolExchange({ ...exchange, arguments: '{' }), 'INVALID_TOOL_CALL');
    assert.throws(() => entity.addToolExchange({ ...exchange, id: '' }), TypeError);
    assert.throws(() => entity.addToolExchange({ ...exchange, name: 7 }), TypeError);
    assert.deepEqual(entity.messages, []);
  });
});

describe('addTurn', () => {
  it('writes its rows as one turn', async () => {
    const { entity, file } = newEntity();
    await entity.addTurn(turn);
    const [first, last] = entity.transcript.map((row) => JSON.stringify(row));
    assert.equal(await file(), `${MARKER}${first}\n${last}\n`);
  });

  it('follows the rules of a tool round', async () => {
    const { entity } = newEntity();
    const answering = (...requestMessages) => ({ requestMessages, assistantMessage: assistant('Pick B'), ...noJob });
    await entity.addTurn(asking);
    throws(() => entity.addTurn(answering(toolResult('a'))), 'TOOL_RESULT_REQUIRED');
    throws(() => entity.addTurn(answering(toolResult('a'), toolResult('b'), toolResult('c'))), 'INVALID_TOOL_MESSAGE');
    await entity.addTurn(answering(toolResult('a', { message: 'A low' }), toolResult('b')));
    assert.deepEqual(contents(entity.messages), ['Hi', 'Port A', 'Port B', 'A low', 'Pick B']);
  });

  it('leaves calls that a bound session can answer', async () => {
    const { session, entity } = await openChat();
    await entity.addTurn(asking);
    await rejects(session.send(say('Hi')), 'TOOL_RESULT_REQUIRED');
    assert.isTrue((await session.send(answer(toolResult('a'), toolResult('b')))).retained);
  });

  it('throws for bad input', () => {
    const { entity } = newEntity();
    throws(() => entity.addTurn({ ...turn, requestMessage: undefined }), TypeError);
    throws(() => entity.addTurn({ ...turn, requestMessages: [toolResult('a')] }), TypeError);
    throws(() => entity.addTurn({ ...turn, requestMessage: system('Hi') }), TypeError);
    throws(
      () => entity.addTurn({ ...turn, assistantMessage: assistant('', { tool_calls: [{}] }) }),
      'INVALID_TOOL_CALL',
    );
    assert.throws(() => entity.addTurn({ ...turn, assistantMessage: undefined }), TypeError);
    assert.deepEqual(entity.messages, []);
  });
});
