import { assert } from 'chai';
import { openStoredChat } from '../../support/page/chat.js';
import { answer, assistant, call, jsonl, requested, system, toolResult, user } from '../../support/page/messages.js';

const asking = (content, ...calls) => assistant(content, { tool_calls: calls });
const summary = (content, fields) => ({ role: 'tool', content, ...fields });

describe('older rows', () => {
  const cases = {
    'a system row is only the fallback prompt': {
      rows: [user('Hi'), system('sys')],
      transcript: [user('Hi')],
      history: [system('sys'), user('Hi')],
    },
    'flags and unknown fields are dropped': {
      rows: [{ ...user('Hi'), ui_hidden: true, memory_excluded: true, mood: 1 }],
      transcript: [user('Hi')],
      history: [user('Hi')],
    },
    'a timestamp is passed on as found': {
      rows: [{ ...user('Hi'), timestamp: '2020-01-01' }, assistant('Ahoy', { timestamp: 1.5 })],
      transcript: [{ ...user('Hi'), timestamp: '2020-01-01' }, assistant('Ahoy', { timestamp: 1.5 })],
      history: [user('Hi'), assistant('Ahoy')],
    },
    'a row excluded from persistence is omitted': {
      rows: [{ ...user('Secret'), persistence_excluded: true }, user('Hi')],
      transcript: [user('Hi')],
      history: [user('Hi')],
    },
    'numeric content becomes a string, and reasoning is dropped': {
      rows: [assistant(0), assistant(2.5, { reasoning_content: 'Hm' })],
      transcript: [assistant('0'), assistant('2.5')],
      history: [assistant('0'), assistant('2.5')],
    },
    'an answered round is settled, with its persistence_message': {
      rows: [
        asking('Hm', call('a', 'Port A')),
        toolResult('a', { persistence_message: 'Low', persistence_name: 'tide', persistence_status: 'done' }),
        assistant('Go'),
      ],
      transcript: [
        assistant('Hm'),
        requested('Port A'),
        summary('Low', { name: 'tide', status: 'done' }),
        assistant('Go'),
      ],
      history: ['Hm', 'Port A', 'Low', 'Go'].map((text) => assistant(text)),
    },
    "a result's message reaches the history alone": {
      rows: [asking('', call('a', 'Port A')), toolResult('a', { message: 'Low' }), assistant('Go')],
      transcript: [requested('Port A'), assistant('Go')],
      history: ['Port A', 'Low', 'Go'].map((text) => assistant(text)),
    },
    'a tool row without an id is shown, and is an assistant entry': {
      rows: [summary('Low', { name: 'tide', status: 'done' })],
      transcript: [summary('Low', { name: 'tide', status: 'done' })],
      history: [assistant('Low')],
    },
  };
  for (const [what, { rows, transcript, history }] of Object.entries(cases)) {
    it(what, async () => {
      const { session } = await openStoredChat(jsonl(...rows));
      assert.deepEqual(await session.transcript(), transcript);
      assert.deepEqual(await session.history(), history);
      assert.deepEqual(await session.damage(), []);
    });
  }

  it('calls unanswered at the end are pending, and are sent without bookkeeping', async () => {
    const tail = asking('', call('a', 'Port A'));
    const chat = await openStoredChat(
      jsonl(user('Swim?'), { ...tail, timestamp: 1, ui_hidden: true, memory_excluded: true }),
    );
    await chat.session.send(answer(toolResult('a')));
    assert.deepEqual(chat.lastSent(), [user('Swim?'), tail, toolResult('a')]);
    assert.deepEqual(await (await chat.reopen()).session.history(), [
      user('Swim?'),
      assistant('Port A'),
      assistant('ok'),
    ]);
  });
});
