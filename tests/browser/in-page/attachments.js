import { assert } from 'chai';
import { ChatService } from 'chatkeep';
import { PNG, bytesOf, failureOf, newLibrary, serviceTurn } from '../../support/page/library.js';
import { filesMentioning } from '../../support/page/opfs.js';
import { scriptedProvider } from '../../support/page/provider.js';

const files = () => [new File([PNG], 'a.png'), new File(['\ufeffline zqone\r\nline two'], 'notes.txt')];

const partsWith = (text) => [
  { type: 'text', text: `The file notes.txt:\nline zqone\nline two\n\n${text}` },
  { type: 'image_url', image_url: { url: `data:image/png;base64,${btoa(String.fromCharCode(...PNG))}` } },
];

async function open(options) {
  const { provider, requests } = scriptedProvider();
  return { service: await ChatService.create({ chat: provider, ...options }), requests };
}

describe('attachments', () => {
  it('of a plain service are sent as parts, and survive an edit and toJSON', async () => {
    const { service, requests } = await open();
    // Not awaited: the send must wait for the files to be read.
    void service.chat().user('Look', { attachments: files() });
    await service.send();
    await service.edit(service.chat().messages()[0].id, 'Look again');
    assert.deepEqual(
      requests.map(({ messages }) => messages[0].content),
      [partsWith('Look'), partsWith('Look again')],
    );

    const copy = await open();
    await copy.service.chat().restore(JSON.parse(JSON.stringify(service.chat())));
    const image = await copy.service.attachment(copy.service.chat().messages()[0].attachments[0].id);
    assert.deepEqual([image.type, await bytesOf(image)], ['image/png', PNG]);
  });

  it('of a durable service survive a reload and an edit', async () => {
    const { storage } = newLibrary('opfs');
    assert.deepEqual(
      (await serviceTurn(storage, 'a.jsonl', 'Look', 'Nice', files())).requests[0].messages[0].content,
      partsWith('Look'),
    );
    const { service, requests } = await open({ storage, chatFileName: 'a.jsonl' });
    const [question] = service.chat().messages();
    assert.deepInclude(question.attachments[0], { name: 'a.png', type: 'image/png', size: PNG.length });
    await service.edit(question.id, 'Look again');
    assert.deepEqual(requests[0].messages[0].content, partsWith('Look again'));
  });

  it('are stored once, apart from the logs, and go with their last chat', async () => {
    const { storage, library } = newLibrary('opfs');
    const { service } = await serviceTurn(storage, 'a.jsonl', 'Look', 'Nice', files());
    await serviceTurn(storage, 'b.jsonl', 'Same', 'Yes', files());
    const { id } = service.chat().messages()[0].attachments[1];
    for (const name of ['a.jsonl', 'b.jsonl', await library.fork('a.jsonl')]) {
      const copies = (await filesMentioning('zqone', storage.storagePath)).filter((path) => !path.includes('/index/'));
      assert.deepEqual(
        copies.map((path) => path.split('/').at(-2)),
        ['attachments-records'],
      );
      await library.delete(name);
    }
    assert.deepEqual([await library.attachment(id), await filesMentioning(id, storage.storagePath)], [null, []]);
    assert.deepEqual(await filesMentioning('zqone', storage.storagePath), []);
  });

  it('that could run as a page are text', async () => {
    const { service } = await open();
    await service
      .chat()
      .user('Look', { attachments: [new File(['<svg onload="x()"/>'], 'a.svg', { type: 'image/svg+xml' })] });
    assert.equal((await service.attachment(service.chat().messages()[0].attachments[0].id)).type, 'text/plain');
  });

  it('of a bad type or size are refused, and nothing is written', async () => {
    const { storage } = newLibrary();
    const { service, requests } = await open({ storage, chatFileName: 'a.jsonl' });
    const refusal = (file) => failureOf(service.chat().user('Look', { attachments: [file] }));
    assert.match((await refusal(new File([new Uint8Array([0x25, 0, 0xff])], 'a.pdf'))).message, /a\.pdf is not a PNG/);
    assert.instanceOf(await refusal('a.png'), TypeError);
    assert.equal((await refusal(new File(['x'.repeat(20 * 2 ** 20 + 1)], 'big.txt'))).code, 'AI_CHAT_LIMIT_EXCEEDED');
    assert.isFalse(await storage.hasKey('chats', 'a.jsonl'));

    await service.chat().user('Only words');
    await service.send();
    assert.deepEqual(requests[0].messages, [{ role: 'user', content: 'Only words' }]);
  });
});
