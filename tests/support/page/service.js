import { assert } from 'chai';
import { ChatService, defineTool } from 'chatkeep';
import { FILE_NAME, chatPath } from './chat.js';
import { readText, writeText } from './disk.js';
import { contents } from './messages.js';
import { uniqueApplicationId } from './opfs.js';
import { scriptedProvider } from './provider.js';
import { newStorage } from './storage.js';

/** A call to the tool that `openService` offers. */
export const booking = (id, room = id) => ({
  id,
  type: 'function',
  function: { name: 'book', arguments: JSON.stringify({ room }) },
});

const storeIdPath = (applicationId) => `apps/${applicationId}/.chatkeep/chats/store/id`;

/** A step for the provider that streams `text`, and then waits for `gate`. */
export const streaming = (text, gate) => (request) => {
  request.onChunk(text);
  return gate(request);
};

/** Resolves the first snapshot of a session or service that passes `test`. */
export function snapshotWhere(front, test) {
  return new Promise((resolve) => {
    const look = () => test(front.getSnapshot()) && resolve(front.getSnapshot());
    front.subscribe(look);
    look();
  });
}

/** Resolves when the next write to `storage` is durable. */
export const nextWrite = (storage) => new Promise((resolve) => storage.subscribeChanges(resolve, { once: true }));

/**
 * A durable service in an app of its own. Its provider plays `replies`, and `runs` lists the rooms that
 * its tool was run for. `tool` has more settings for that; other options go to the service.
 */
export async function openService({ replies, tool, storage = newStorage(), ...options } = {}) {
  const { provider, requests } = scriptedProvider(replies);
  const runs = [];
  const book = defineTool({
    name: 'book',
    ...tool,
    execute(args, context) {
      runs.push(args.room);
      return tool?.execute ? tool.execute(args, context) : `Booked ${args.room}`;
    },
  });
  const ai = { fetchRequest: provider, streamRequest: provider };
  const service = await ChatService.create({ ai, storage, chatFileName: FILE_NAME, tools: [book], ...options });
  const file = () => readText(chatPath(storage.applicationId));
  return {
    service,
    storage,
    requests,
    runs,
    file,
    rows: async () =>
      (await file())
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line)),
    texts: () => contents(service.chat().messages()),
    /** The snapshot's messages, each as its text or, if the service wrote it in a tool's place, its outcome. */
    shown: () =>
      service
        .getSnapshot()
        .messages.map(({ content, outcome, interrupted }) => outcome ?? (interrupted ? `${content}…` : content)),
    idOf: (text) => service.getSnapshot().messages.find(({ content }) => content === text).id,
    lastSent: () => requests.at(-1).messages,
    async ask(text) {
      await service.chat().user(text);
      await service.send();
    },
    /** A second service on the same file. */
    reopen: (more) => openService({ storage, tool, ...options, ...more }),
    /** What the next load would find if the browser were killed now. */
    afterCrash: async (more) => openStoredService(await file(), { tool, ...options, ...more }, storage),
  };
}

/** Like `openService`, on a file that already holds `text`. With `original`, its store counts as that one. */
export async function openStoredService(text, options, original) {
  const applicationId = uniqueApplicationId();
  const storeId = original && (await readText(storeIdPath(original.applicationId)));
  if (storeId) await writeText(storeIdPath(applicationId), storeId);
  await writeText(chatPath(applicationId), text);
  return openService({ storage: newStorage({ applicationId }), ...options });
}

/** The chat must take one more turn, and a new service must find all of it. */
export async function assertServiceGoesOn(chat) {
  const before = chat.shown();
  await chat.ask('Still there?');
  assert.deepEqual(chat.shown(), [...before, 'Still there?', 'ok']);
  assert.deepEqual((await chat.reopen()).service.getSnapshot().messages, chat.service.getSnapshot().messages);
}
