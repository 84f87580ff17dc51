import { assert } from 'chai';
import { ChatService, PersistentAIChatSession, defineTool } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import {
  EVERY_BACKEND,
  PNG,
  bytesOf,
  contentsOf,
  failureOf,
  newLibrary,
  serviceTurn,
  sessionTurn,
  titlesOf,
} from '../../support/page/library.js';
import { scriptedProvider } from '../../support/page/provider.js';

for (const [at, backend] of EVERY_BACKEND.entries()) {
  describe(`the library on ${backend}`, () => {
    it('takes a title and metadata while a first turn is under way', async () => {
      const { storage, library } = newLibrary(backend);
      const chat = async () => {
        await library.update('new.jsonl', { title: 'Soon', metadata: { pinned: true } });
        return { message: { content: 'Hello' } };
      };
      await (
        await PersistentAIChatSession.create({ chat, storage, chatFileName: 'new.jsonl', memory: false })
      ).send({ message: { content: 'Hi' } });
      assert.deepInclude((await library.list())[0], { kind: 'session', title: 'Soon', metadata: { pinned: true } });
      assert.deepEqual(await contentsOf(library, 'new.jsonl'), ['Hi', 'Hello']);
    });

    it('lists, pages, searches, titles, forks and deletes both kinds of chat', async () => {
      const { storage, library } = newLibrary(backend);
      assert.deepEqual(await library.list(), []);
      await sessionTurn(storage, 'trip.jsonl', 'Where to?', 'To the café');
      await serviceTurn(storage, 'food.jsonl', 'What to eat?', '東京のラーメン');
      assert.sameDeepMembers(
        (await library.list()).map(({ name, kind, title }) => [name, kind, title]),
        [
          ['food.jsonl', 'service', 'What to eat?'],
          ['trip.jsonl', 'session', 'Where to?'],
        ],
      );

      const cases = [
        ['trip.jsonl', 'CAF', 'Where to?', 'To the café', 'Mine (fork)'],
        ['food.jsonl', 'ラーメン', 'What to eat?', '東京のラーメン', 'Mine (fork 2)'],
      ];
      for (const [name, query, question, answer, forkTitle] of cases) {
        const last = await library.read(name, { last: 1 });
        const first = await library.read(name, { before: last.before });
        assert.deepEqual([first.messages[0].content, last.messages[0].content, first.before], [question, answer, null]);
        const hits = await library.search(query);
        assert.lengthOf(hits, 1);
        assert.include(hits[0], { name, title: question, messageId: last.messages[0].id, snippet: answer });

        await library.setTitle(name, 'Mine');
        const copy = await library.fork(name, { upTo: first.messages[0].id });
        await library.delete(name);
        assert.deepEqual(await contentsOf(library, copy), [question]);
        assert.deepEqual(await library.search(query), []);
        assert.equal((await failureOf(library.read(name))).name, 'NotFoundError');
        assert.include(
          await (await library.export({ names: [copy], format: 'markdown' })).text(),
          `# ${forkTitle}\n\n## User`,
        );
      }
      assert.sameMembers(await titlesOf(library), ['Mine (fork)', 'Mine (fork 2)']);
    });

    it('finds a turn as soon as it has resolved', async () => {
      const { storage, library } = newLibrary(backend);
      for (const word of ['alpha', 'bravo', 'delta']) {
        await sessionTurn(storage, 'trip.jsonl', 'Next', word);
        assert.lengthOf(await library.search(word), 1);
      }
    });

    const other = EVERY_BACKEND[(at + 1) % EVERY_BACKEND.length];
    it(`restores its backup byte for byte on ${other}, once`, async () => {
      const [from, to] = [newLibrary(backend), newLibrary(other)];
      const names = ['odd/名前.jsonl', 'photo.jsonl'];
      await from.storage.writeFile(
        'chats',
        names[0],
        new Blob(['\ufeff{"role":"user","content":"Hi"}\r\n', new Uint8Array([0xff, 10])]),
      );
      await serviceTurn(from.storage, names[1], 'Look', 'Nice', [new File([PNG], 'a.png')]);
      await from.library.setTitle(names[1], 'Photo');

      const backup = await from.library.export();
      assert.sameMembers((await to.library.import(backup)).imported, names);
      for (const name of names) {
        // A service's header names its copy, and a file that is written at once needs no commit markers.
        const stored = async ({ storage }) =>
          String.fromCharCode(...(await bytesOf(await storage.readFile('chats', name)))).replace(
            /"copy":"\w+"|^ \t \t/gm,
            '',
          );
        assert.equal(await stored(to), await stored(from));
      }
      assert.sameMembers(await titlesOf(to.library), ['Hi', 'Photo']);
      const [{ attachments }] = (await to.library.read(names[1])).messages;
      assert.deepEqual(await bytesOf(await to.library.attachment(attachments[0].id)), PNG);
      const again = await to.library.import(backup);
      assert.deepEqual([again.imported, again.skipped.length], [[], 2]);
    });
  });
}

describe('the library', () => {
  it('refuses bad arguments, and goes on', async () => {
    const { storage, library } = newLibrary();
    await serviceTurn(storage, 'a.jsonl', 'Hi', 'Ahoy');
    const cyclic = {};
    cyclic.last = cyclic;
    const calls = [
      () => library.read(7),
      () => library.read('a.jsonl', { last: 0 }),
      () => library.read('a.jsonl', cyclic),
      () => library.read('a.jsonl', { before: 'nothing' }),
      () => library.fork('a.jsonl', { upTo: () => 1 }),
      () => library.search(null),
      () => library.setTitle('a.jsonl'),
      () => library.import('[]'),
      () => library.export({ format: 'pdf' }),
    ];
    for (const call of calls) assert.instanceOf(await failureOf(call()), TypeError, String(call));
    assert.throws(() => new ChatLibrary({ get() {}, set() {} }), TypeError);
    assert.deepEqual(await titlesOf(library), ['Hi']);
  });

  it('imports a Claude turn with a tool and a file as a chat that a service goes on with', async () => {
    const { storage, library } = newLibrary();
    const content = [
      { type: 'thinking', thinking: 'Hm' },
      { type: 'tool_use', name: 'tide', input: { port: 'Brest' } },
      { type: 'tool_result', content: [{ type: 'text', text: 'Low' }] },
      { type: 'text', text: 'It is low' },
    ];
    const chat_messages = [
      {
        uuid: 'q',
        sender: 'human',
        text: 'Tide?',
        created_at: '2025-03-01T10:00:00.123456Z',
        attachments: [{ file_name: 'n.txt', extracted_content: 'Notes' }],
      },
      { uuid: 'a', sender: 'assistant', content, created_at: '2025-03-01T11:00:05+01:00' },
    ];
    const { imported } = await library.import(
      new Blob([JSON.stringify([{ uuid: 'c', name: 'Tides', chat_messages }])]),
    );
    const usage = { requests: 0, inputTokens: 0, outputTokens: 0, cachedTokens: 0, reasoningTokens: 0 };
    assert.deepEqual(await library.list(), [
      {
        name: imported[0],
        kind: 'service',
        title: 'Tides',
        updatedAt: Date.UTC(2025, 2, 1, 10, 0, 5),
        metadata: {},
        status: 'idle',
        usage,
      },
    ]);

    const { provider, requests } = scriptedProvider();
    const service = await ChatService.create({
      chat: provider,
      storage,
      chatFileName: imported[0],
      tools: [defineTool({ name: 'tide', execute: () => 'High' })],
    });
    await service.chat().user('And now?');
    await service.send();
    const { messages } = requests[0];
    assert.deepEqual(
      messages.map(({ role }) => role),
      ['user', 'assistant', 'tool', 'assistant', 'user'],
    );
    assert.match(messages[0].content, /^The file n.txt:\nNotes\n+Tide\?$/);
    assert.equal(messages[2].tool_call_id, messages[1].tool_calls[0].id);
  });
});
