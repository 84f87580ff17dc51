import { assert } from 'chai';
import { ChatService } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { FILE_NAME } from '../../support/page/chat.js';
import { placesMentioning } from '../../support/page/every-file.js';
import { calling } from '../../support/page/messages.js';
import { booking, openService } from '../../support/page/service.js';
import { newStorage } from '../../support/page/storage.js';

describe("a message's metadata and approved arguments", () => {
  it('are the same in the library, on every page, in a fork and after a backup', async () => {
    const { service, storage, idOf } = await openService({
      replies: [calling(booking('a'))],
      tool: { needsApproval: true },
    });
    await service.send({ text: 'Book', metadata: { from: 'voice' } });
    await service.approve('a', { args: { room: 'loft' } });
    await service.send({ text: 'Thanks' });
    await service.annotate(idOf('Book'), { pin: true });
    await service.annotate(idOf('Book'), { pin: 2, from: null });
    const expected = service.getSnapshot().messages;
    assert.deepEqual(
      [expected[0].metadata, expected[1].tool_calls[0].function.arguments],
      [{ pin: 2 }, '{"room":"loft"}'],
    );

    const [library, restored] = [new ChatLibrary(storage), new ChatLibrary(newStorage())];
    const paged = [];
    for (let page = { before: undefined }; page.before !== null; paged.unshift(...page.messages))
      page = await library.read(FILE_NAME, { last: 1, before: page.before });
    assert.deepEqual(paged, expected);
    await restored.import(await library.export());
    assert.deepEqual((await restored.read(FILE_NAME)).messages, expected);
    assert.deepEqual(
      (await library.read(await library.fork(FILE_NAME, { upTo: idOf('Book') }))).messages,
      expected.slice(0, 1),
    );
  });

  it('are found behind a switch to an earlier branch, also once the file is written anew', async () => {
    const { service, storage, idOf } = await openService();
    await service.send({ text: 'First' });
    const first = idOf('First');
    await service.edit(first, 'Second');
    const second = idOf('Second');
    await service.annotate(first, { pin: true });
    await service.switchBranch(first);
    const pinned = async () => (await new ChatLibrary(storage).read(FILE_NAME)).messages[0].metadata;
    assert.deepEqual(await pinned(), { pin: true });
    await service.erase(second);
    assert.deepEqual(await pinned(), { pin: true });
  });
});

describe('erase', () => {
  it("takes a fork's title along", async () => {
    const { service, storage, idOf } = await openService();
    const library = new ChatLibrary(storage);
    for (const text of ['zqsecret', 'Tides']) await service.send({ text });
    const [chatFileName, id] = [await library.fork(FILE_NAME), idOf('zqsecret')];
    await service.erase(id);
    await (await ChatService.create({ chat: () => assert.fail(), storage, chatFileName })).erase(id);
    assert.sameMembers(
      (await library.list()).map(({ title }) => title),
      ['Tides', 'Tides (fork)'],
    );
    assert.isEmpty(await placesMentioning(storage, 'zqsecret'));
  });

  it('leaves no byte in the log, the summary, the title, the index or the attachments', async () => {
    const contextWindow = {
      maxTokens: 150,
      summarize: ({ messages }) => JSON.stringify(messages.map(({ content }) => content.slice(0, 9))),
    };
    const { service, storage, file, idOf } = await openService({ contextWindow });
    const library = new ChatLibrary(storage);
    await service.send({
      text: 'zqsecret',
      metadata: { note: 'zqnote' },
      attachments: [new File(['zqfile'], 'zqname.txt')],
    });
    for (const text of ['One', 'Two', 'Three']) await service.send({ text: text.padEnd(150, '.') });
    assert.match(await file(), /"summary".*zqsecret/);
    assert.deepEqual([(await library.list())[0].title, (await library.search('zqsecret')).length], ['zqsecret', 1]);

    await service.erase(idOf('zqsecret'));
    for (const word of ['zqsecret', 'zqnote', 'zqfile', 'zqname'])
      assert.isEmpty(await placesMentioning(storage, word), word);
    assert.isEmpty(await library.search('zqsecret'));
    assert.match((await library.list())[0].title, /^One/);
  });
});
