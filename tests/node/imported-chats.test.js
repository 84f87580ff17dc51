// Zips and files as people have them are imported, and their chats go on with a strict server.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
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

const fixture = (path) => readFileSync(new URL(`../fixtures/${path}`, import.meta.url), 'utf8');

function newLibrary() {
  const storage = new DBOPFS({ backend: 'memory', applicationId: `import-${crypto.randomUUID()}` });
  return { storage, library: new ChatLibrary(storage) };
}

async function importZip(files) {
  const zip = new ZipWriter(new BlobWriter(), { useWebWorkers: false });
  for (const [path, text] of Object.entries(files)) await zip.add(path, new TextReader(text));
  const { storage, library } = newLibrary();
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

test("DeepSeek's zip has a file for each chat, and a damaged one costs no other", async () => {
  const chat = JSON.parse(fixture('exports/deepseek-3.json'));
  const regenerated = { ...chat.messages[3], id: 5, fragments: [{ type: 'RESPONSE', content: 'Another' }] };
  const { library, imported, skipped } = await importZip({
    'manifest.json': '{"export_format_version":3}',
    'chat_session_index.json': '[]',
    'chat_sessions/a.json': JSON.stringify({ ...chat, id: 'a', messages: [...chat.messages, regenerated] }),
    'chat_sessions/b.json': '{"id":"b",',
    'chat_sessions/c.json': JSON.stringify({ ...chat, id: 'c' }),
    '__MACOSX/chat_sessions/._a.json': '\0\u0005',
  });
  assert.deepEqual([imported.length, skipped.map(({ title }) => title)], [2, ['chat_sessions/b.json']]);
  const { content, versions } = (await library.read(imported[0])).messages.at(-1);
  assert.deepEqual([content, versions.length], [chat.messages[3].fragments[0].content, 2]);
});

test('a file that was saved as UTF-16 is the same chat', async () => {
  const { library } = newLibrary();
  const text = JSON.stringify([{ role: 'user', content: 'Käse 🧀'.repeat(20_000) }]);
  const bytes = Buffer.from(`\ufeff${text}`, 'utf16le');
  assert.equal((await library.import(new Blob([text]))).imported.length, 1);
  for (const saved of [bytes, Buffer.from(bytes).swap16()])
    assert.equal((await library.import(new Blob([saved]))).skipped[0].kind, 'duplicate');
});

test('a wrong file is told what to import, or how to save it', async () => {
  const { library } = newLibrary();
  for (const [content, message] of [
    ['<!doctype html>', /is a web page\. Import a backup, the zip or JSON file that ChatGPT/],
    ['role,content', /not JSON, since it starts with r\. Import a backup/],
    ['{"email":"a@b.example"}', /no chats that can be read\..* not a conversation.*\. Import a backup/],
    [Buffer.from('[{"title":"Käse","mapping":{}}]', 'latin1'), /save the file again as UTF-8/],
  ])
    await assert.rejects(library.import(new Blob([content])), { code: 'AI_CHAT_WRONG_FORMAT', message });
});

test('a file adds nothing to the chats that version 0.2 made of it', async () => {
  const recorded = Object.entries(JSON.parse(fixture('released/imports-0.2.json')));
  assert.ok(recorded.length >= 10);
  for (const [file, chats] of recorded) {
    const { storage, library } = newLibrary();
    for (const [name, text] of Object.entries(chats)) await storage.writeFile('chats', name, text);
    // That version could not read a question whose content is a list.
    const reason =
      file === 'open-webui.json' ? 'an earlier import left out 1 of its messages' : 'it was imported before';
    const read = () => Promise.all(Object.keys(chats).map((name) => library.read(name)));
    const [before, { imported, skipped }] = [
      await read(),
      await library.import(new Blob([fixture(`exports/${file}`)])),
    ];
    assert.deepEqual(
      [imported, skipped.map(({ reason }) => reason.split('.')[0])],
      [[], before.map(() => reason)],
      file,
    );
    assert.deepEqual(await read(), before, file);
  }
});
