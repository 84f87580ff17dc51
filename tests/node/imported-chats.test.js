// An imported chat goes on with a server that is strict about what it is sent.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BlobWriter, TextReader, ZipWriter } from '@zip.js/zip.js';
import { ChatService, DBOPFS, defineTool, openAICompatible } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';

const PICTURE = 'file-AAAAAAAAAAAAAAAAAAAAAA';

function chatGPT(...messages) {
  const node = ([role, name, part, recipient], at) => [
    at,
    {
      parent: String(at - 1),
      message: { author: { role, name }, recipient, content: { content_type: 'multimodal_text', parts: [part] } },
    },
  ];
  return [{ id: 'c', title: 'Buoys', mapping: Object.fromEntries(messages.map(node)) }];
}

const image = (id) => ({ content_type: 'image_asset_pointer', asset_pointer: `file-service://${id}` });

async function importZip(files) {
  const zip = new ZipWriter(new BlobWriter(), { useWebWorkers: false });
  for (const [path, text] of Object.entries(files)) await zip.add(path, new TextReader(text));
  const storage = new DBOPFS({ backend: 'memory', applicationId: `import-${crypto.randomUUID()}` });
  const library = new ChatLibrary(storage);
  return { storage, library, ...(await library.import(await zip.close())) };
}

test('the next request has the real calls, each with its result, and no thinking', async () => {
  const chat = chatGPT(
    ['user', null, 'Draw a buoy'],
    ['tool', 'a8km123', 'Weighing colours'],
    ['assistant', null, 'Likes buoys', 'bio'],
    ['assistant', null, '{"prompt":"A buoy"}', 'dalle.text2im'],
    ['tool', 'dalle.text2im', image(PICTURE)],
    ['assistant', null, 'Here it is'],
  );
  const { storage, imported, incomplete } = await importZip({
    'conversations.json': JSON.stringify(chat),
    [`dalle-generations/${PICTURE}-1.gif`]: 'GIF89a',
  });
  assert.deepEqual(incomplete, []);
  let sent;
  const fetch = async (_url, { body }) => {
    sent = (await new Response(body).json()).messages;
    return Response.json({ choices: [{ message: { role: 'assistant', content: 'Fine' }, finish_reason: 'stop' }] });
  };
  // Without tools, earlier calls would be told as text.
  const tools = [defineTool({ name: 'clock', execute: () => 'Noon' })];
  const service = await ChatService.create({
    ai: openAICompatible({ baseURL: 'http://model.invalid/v1', model: 'm', fetch }),
    storage,
    tools,
    chatFileName: imported[0],
  });
  await service.chat().user('Thanks');
  await service.send();
  const calls = sent.flatMap(({ tool_calls: made = [] }, at) =>
    made.map(({ id, function: { name } }) => [name, sent[at + 1].tool_call_id === id]),
  );
  assert.deepEqual(calls, [
    ['bio', true],
    ['dalle_text2im', true],
  ]);
  assert.doesNotMatch(JSON.stringify(sent), /Weighing/);
});

test('a file past the limit is named, and the rest of its chat is kept', async () => {
  const chat = chatGPT(['user', null, image(PICTURE)], ['assistant', null, 'A buoy']);
  const { library, imported, incomplete } = await importZip({
    'conversations.json': JSON.stringify(chat),
    [`${PICTURE}.dat`]: 'x'.repeat(20 * 2 ** 20 + 1),
  });
  assert.deepEqual(incomplete, [{ name: imported[0], title: 'Buoys', lost: ['an image is larger than 20 MiB'] }]);
  assert.deepEqual(
    (await library.read(imported[0])).messages.map(({ content }) => content),
    ['[image]', 'A buoy'],
  );
});
