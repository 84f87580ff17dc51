import { assert } from 'chai';
import { FILE_NAME, chatPath, openChat } from '../../support/page/chat.js';
import { readText } from '../../support/page/disk.js';
import { rejects } from '../../support/page/failures.js';
import { calling, jsonl, say, user } from '../../support/page/messages.js';
import { assertServiceGoesOn, booking, openService, openStoredService } from '../../support/page/service.js';
import { newStorage } from '../../support/page/storage.js';

const SHOWN = ['Book', '', 'Booked a', 'Done', 'Thanks', 'Bye'];

const original = await openService({ replies: [calling(booking('a')), 'Done', 'Bye'] });
await original.ask('Book');
await original.ask('Thanks');
const sample = await original.file();
const lines = sample.trimEnd().split('\n');
const lineOf = (words) => lines.findIndex((line) => line.includes(words));

describe("a service's file", () => {
  const saved = {
    'with a byte-order mark': `\ufeff${sample}`,
    'with CRLF': sample.replaceAll('\n', '\r\n'),
    'with both': `\ufeff${sample.replaceAll('\n', '\r\n')}`,
    'with blank lines': `\n${sample.replaceAll('\n', '\n\n  \n')}`,
    'without a last line break': sample.trimEnd(),
    'without its markers': jsonl(...lines.map((line) => JSON.parse(line))),
    'with fields that this version does not know': jsonl(...lines.map((line) => ({ ...JSON.parse(line), mood: [1] }))),
  };
  for (const [how, text] of Object.entries(saved)) {
    it(`loads unchanged ${how}, goes on, and is refused by a session`, async () => {
      const chat = await openStoredService(text);
      assert.deepEqual(chat.service.chat().toJSON(), original.service.chat().toJSON());
      assert.isEmpty(chat.service.damage());
      for (const loadExisting of [true, false])
        await rejects(openChat({ storage: chat.storage, loadExisting }), 'WRONG_FORMAT');
      assert.equal(await chat.file(), text);
      await assertServiceGoesOn(chat);
    });
  }

  const foreign = {
    'a newer version': [sample.replace('"version":2', '"version":3'), /newer version/],
    'a session': [jsonl(user('Hi')), /PersistentAIChatSession/],
  };
  for (const [whose, [text, advice]] of Object.entries(foreign)) {
    it(`is not opened or changed if it is from ${whose}`, async () => {
      const storage = newStorage();
      const early = await openService({ storage, chatFileName: 'other.jsonl' });
      await storage.set('chats', FILE_NAME, text);
      assert.match((await rejects(openService({ storage }), 'WRONG_FORMAT')).message, advice);

      const unready = new early.service.constructor(Object.assign(early.service.config, { chatFileName: FILE_NAME }));
      await rejects(unready.chat().user('Hi'), 'WRONG_FORMAT');
      await rejects(unready.send(), 'WRONG_FORMAT');
      assert.equal(await readText(chatPath(storage.applicationId)), text);
    });
  }

  it('gets no turn from a session that was open before it existed', async () => {
    const { session, storage } = await openChat();
    const chat = await openService({ storage });
    await chat.ask('Hi');
    const before = await chat.file();
    await rejects(session.send(say('Hi')), 'WRONG_FORMAT');
    assert.equal(await chat.file(), before);
  });

  it('is refused by a session also below a damaged line', async () => {
    const { storage } = await openStoredService(`{"role":"us\n${sample}`);
    await rejects(openChat({ storage }), 'WRONG_FORMAT');
  });
});

describe("a damaged row of a service's file", () => {
  const without = (...texts) => SHOWN.filter((text) => !texts.includes(text));
  const cases = {
    header: ['"format"', SHOWN],
    question: ['"Thanks"', without('Thanks')],
    'call message': ['"tool_calls"', without('')],
    '"started" record': ['"started"', SHOWN],
    'tool result': ['"Booked a"', [...without('Booked a'), 'unknown']],
    'last reply': ['"Bye"', without('Bye')],
  };
  for (const [row, [words, shown]] of Object.entries(cases)) {
    it(`is reported if it is the ${row}, and the rest goes on without running a tool`, async () => {
      const text = lines.map((line, at) => `${at === lineOf(words) ? line.slice(0, -9) : line}\n`).join('');
      const chat = await openStoredService(text);
      assert.equal(chat.service.damage()[0].line, lineOf(words) + 1);
      assert.deepEqual(chat.shown(), shown);
      assert.equal(await chat.file(), text);
      await assertServiceGoesOn(chat);
      assert.isEmpty(chat.runs);
      // Without a header it is rewritten, as a file of version 1 is.
      if (row === 'header') assert.include(await chat.file(), text.slice(0, text.indexOf('\n')).trim());
      else assert.equal((await chat.file()).slice(0, text.length), text);
    });
  }

  it('is reported whatever it holds', async () => {
    const rows = [
      7,
      { song: true },
      { type: 'head', id: 'none' },
      { type: 'approved', message: 'none', call: 'a' },
      { type: 'message' },
      user('Hi'),
    ];
    const chat = await openStoredService(sample + jsonl(...rows));
    assert.deepEqual(
      chat.service.damage().map(({ line }) => line),
      rows.map((_, at) => lines.length + at + 1),
    );
    assert.deepEqual(chat.shown(), SHOWN);
    await assertServiceGoesOn(chat);
  });

  it("does not run a tool without end if it repeats a call's id", async () => {
    const [header, asked, called] = lines.map((line) => JSON.parse(line));
    const chat = await openStoredService(jsonl(header, asked, { ...called, tool_calls: [booking('a'), booking('a')] }));
    await assertServiceGoesOn(chat);
    assert.isEmpty(chat.runs);
  });
});
