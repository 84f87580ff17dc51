import { assert } from 'chai';
import { FILE_NAME, assertGoesOn, assertRefused, openStoredChat, stateOf } from '../../support/page/chat.js';
import { answer, say, toolResult } from '../../support/page/messages.js';

async function fixture(name) {
  const response = await fetch(new URL(`../../fixtures/stored/${name}`, import.meta.url));
  assert.isTrue(response.ok, name);
  return response.text();
}

function asArray(text, indent) {
  const lines = text.split('\n').filter(Boolean);
  const rows = lines.map((line) => (line.endsWith('}') ? JSON.parse(line) : line));
  return JSON.stringify(rows, null, indent);
}

const SAVED = {
  'as it is': (text) => text,
  'with a byte-order mark': (text) => `\ufeff${text}`,
  'with CRLF': (text) => text.replaceAll('\n', '\r\n'),
  'with blank lines': (text) => `\n${text.replaceAll('\n', '\n\n  \n')}`,
  'without a last newline': (text) => text.trimEnd(),
  'as a compact JSON array': (text) => asArray(text),
  'as a pretty JSON array': (text) => `${asArray(text, 2)}\n`,
  'as a pretty JSON array with a byte-order mark and CRLF': (text) =>
    `\ufeff${asArray(text, '\t').replaceAll('\n', '\r\n')}`,
};

const { files } = JSON.parse(await fixture('expected.json'));

for (const [name, expected] of Object.entries(files)) {
  const original = await fixture(name);
  const { history, transcript, pendingToolCallIds, unparsedRows = [], damaged = false } = expected;

  for (const [how, save] of Object.entries(SAVED)) {
    const text = save(original);

    describe(`${name} saved ${how}`, () => {
      it('loads, and stays unchanged', async () => {
        const chat = await openStoredChat(text);
        assert.equal((await chat.session.damage()).length > 0, damaged);
        assert.deepEqual(await stateOf(chat), { history, transcript, file: text });
      });

      it('takes the next turn, and is whole after reopening', async () => {
        const chat = await openStoredChat(text);
        if (pendingToolCallIds.length > 0) {
          await assertRefused(chat, (session) => session.send(say('Hi')), 'TOOL_RESULT_REQUIRED');
          const results = pendingToolCallIds.map((id) => toolResult(id));
          await chat.session.send(answer(...results));
          assert.deepEqual(chat.lastSent(), [...history, ...results]);
        }
        await assertGoesOn(chat);
        const { session } = await chat.reopen();
        assert.deepEqual((await session.transcript()).slice(0, transcript.length), transcript);
        assert.deepEqual(await session.history(), await chat.session.history());
        assert.equal((await session.damage()).length > 0, damaged);
        assert.equal((await chat.file()).slice(0, text.length), text);
      });
    });
  }

  it(`${name} gives its unparsable rows to get() as strings`, async () => {
    const { storage } = await openStoredChat(original);
    const rows = await storage.get('chats', FILE_NAME);
    assert.lengthOf(rows, original.split('\n').filter(Boolean).length);
    assert.deepEqual(
      rows.filter((row) => typeof row === 'string'),
      unparsedRows,
    );
  });
}
