import { assert } from 'chai';
import { FILE_NAME, assertGoesOn, chatPath, openChat, openStoredChat, stateOf } from '../../support/page/chat.js';
import { assistant, call, contents, jsonl, requested, toolResult, user } from '../../support/page/messages.js';
import { writeText } from '../../support/page/disk.js';
import { newStorage } from '../../support/page/storage.js';

const hi = user('Hi');
const asking = (content, ...calls) => assistant(content, { tool_calls: calls });
const silentCall = { id: 's', type: 'function', function: { name: 'tide', arguments: '{"port":"A"}' } };
const CUT_OFF = '{"role":"assistant","content":"Ah';

describe('a damaged chat', () => {
  const cases = {
    'a cut-off last line': { text: jsonl(hi) + CUT_OFF, lines: [2] },
    'a bad line after blank ones': { text: `${jsonl(hi)}\n\r\n${CUT_OFF}\n`, lines: [4] },
    'rows that are no records': { text: jsonl(hi, 7, null, 'text', [hi]), lines: [2, 3, 4, 5] },
    'an unknown or missing role': {
      text: jsonl({ role: 'narrator', content: 'x' }, hi, { content: 'x' }),
      lines: [1, 3],
    },
    'content that is no text': { text: jsonl(hi, user({ parts: [] })), lines: [2] },
    'a run of NUL bytes': { text: jsonl(hi) + '\0'.repeat(64), lines: [2] },
    'a row nested without end': { text: `${jsonl(hi)}{"role":"user","content":${'['.repeat(200_000)}\n`, lines: [2] },
    'a call without a message': { text: jsonl(hi, asking('', silentCall)), lines: [2] },
    'text beside an invalid call': {
      text: jsonl(hi, asking('Hm', silentCall)),
      lines: [2],
      transcript: [hi, assistant('Hm')],
      history: [hi, assistant('Hm')],
    },
    'a blank raw result': {
      text: jsonl(hi, asking('', call('a', 'Port A')), toolResult('a', { content: '  ' })),
      lines: [3],
      transcript: [hi, requested('Port A')],
      history: [hi, assistant('Port A')],
    },
    'a result without its call': {
      text: jsonl(hi, toolResult('a', { persistence_message: 'Low' })),
      lines: [2],
      transcript: [hi, { role: 'tool', content: 'Low' }],
      history: [hi, assistant('Low')],
    },
    'a call that the user passed over': {
      text: jsonl(asking('', call('a', 'Port A')), hi),
      lines: [1],
      transcript: [requested('Port A'), hi],
      history: [assistant('Port A'), hi],
    },
  };
  for (const [what, { text, lines, transcript = [hi], history = [hi] }] of Object.entries(cases)) {
    it(`reports ${what}, shows the rest and goes on`, async () => {
      const chat = await openStoredChat(text);
      const damage = await chat.session.damage();
      assert.deepEqual(
        damage.map(({ line }) => line),
        lines,
      );
      for (const entry of damage) {
        assert.hasAllKeys(entry, ['line', 'reason']);
        assert.match(entry.reason, /\w/);
      }
      assert.deepEqual(await stateOf(chat), { history, transcript, file: text });

      await assertGoesOn(chat);
      assert.equal((await chat.file()).slice(0, text.length), text);
      assert.deepEqual(await (await chat.reopen()).session.damage(), damage);
    });
  }

  it('keeps a cut-off line readable through get() after the next turn', async () => {
    const chat = await openStoredChat(jsonl(hi) + CUT_OFF);
    await assertGoesOn(chat);
    const rows = await chat.storage.get('chats', FILE_NAME);
    assert.lengthOf(rows, 4);
    assert.equal(rows[1], CUT_OFF);
  });

  it('goes on after a cut in the middle of a character', async () => {
    const storage = newStorage();
    await writeText(chatPath(storage.applicationId), new TextEncoder().encode(`${jsonl(hi)}${CUT_OFF}⛵`).slice(0, -1));
    const chat = await openChat({ storage });
    assert.deepEqual(contents(await chat.session.transcript()), ['Hi']);
    await assertGoesOn(chat);
  });
});

describe('a file with no rows', () => {
  for (const text of ['', '\ufeff', '\n\n', '[]']) {
    it(`is an empty chat when it holds "${encodeURI(text)}"`, async () => {
      const chat = await openStoredChat(text);
      assert.deepEqual(await stateOf(chat), { history: [], transcript: [], file: text });
      assert.deepEqual(await chat.session.damage(), []);
      await assertGoesOn(chat);
    });
  }
});
