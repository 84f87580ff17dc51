import { assert } from 'chai';
import { ChatEntity, PersistentAIChatSession } from 'chatkeep';
import { readText, writeText } from './disk.js';
import { rejects } from './failures.js';
import { newGate } from './gate.js';
import { contents, say } from './messages.js';
import { uniqueApplicationId } from './opfs.js';
import { scriptedProvider } from './provider.js';
import { newStorage } from './storage.js';

export const FILE_NAME = 'chat.jsonl';

export const chatPath = (applicationId, name = FILE_NAME) => `apps/${applicationId}/chats/${name}`;

/** Reads the file of `owner`, a session or an entity, straight from the browser. */
function diskOf(storage, owner) {
  const file = () => readText(chatPath(storage.applicationId, owner.fileName));
  async function rows() {
    const lines = (await file()).trimEnd().split('\n');
    return lines.map((line) => JSON.parse(line));
  }
  return { file, rows };
}

/**
 * A ready session in an app of its own, with memory off. Its provider plays `replies`, as `chat` or,
 * with `streams`, as both methods of `ai`. Other options go to the session.
 */
export async function openChat({ replies, streams, storage = newStorage(), ...options } = {}) {
  const { provider, requests } = scriptedProvider(replies);
  const ai = options.ai ?? (streams && { fetchRequest: provider, streamRequest: provider });
  const session = await PersistentAIChatSession.create({
    ...(ai ? { ai } : { chat: provider }),
    storage,
    chatFileName: FILE_NAME,
    memory: false,
    ...options,
  });
  return {
    session,
    entity: session.chatEntity,
    storage,
    requests,
    ...diskOf(storage, session),
    lastSent: () => requests.at(-1).messages,
    reopen: (more) => openChat({ storage, chatFileName: session.fileName, ...more }),
  };
}

/** Like `openChat`, on a file that already holds `text`. */
export async function openStoredChat(text, options) {
  const applicationId = uniqueApplicationId();
  await writeText(chatPath(applicationId), text);
  return openChat({ storage: newStorage({ applicationId }), ...options });
}

/** A chat whose provider has been asked by `start(session)`, and answers when `gate` is opened. */
export async function openChatMidTurn(start, { replies = [], ...options } = {}) {
  const gate = newGate();
  const chat = await openChat({ replies: [gate, ...replies], ...options });
  const turn = start(chat.session);
  await Promise.race([gate.reached, turn]);
  return { ...chat, gate, turn };
}

/** An entity that no session is bound to. */
export function newEntity({ systemPrompt = '', storage = newStorage() } = {}) {
  const entity = new ChatEntity(systemPrompt, { storage });
  return { entity, storage, ...diskOf(storage, entity) };
}

export async function stateOf({ session, file }) {
  return { history: await session.history(), transcript: await session.transcript(), file: await file() };
}

export async function assertEmpty(chat) {
  assert.deepEqual(await stateOf(chat), { history: [], transcript: [], file: null });
}

/** `action` must fail as `expected` (see failures.js), and leave views and file as they were. */
export async function assertRefused(chat, action, expected) {
  const before = await stateOf(chat);
  const error = await rejects(action(chat.session), expected);
  assert.deepEqual(await stateOf(chat), before);
  return error;
}

/** The chat must take one more turn, and a new session must find all of it. */
export async function assertGoesOn(chat) {
  const before = await chat.session.transcript();
  const { message } = await chat.session.send(say('Still there?'));
  const after = await chat.session.transcript();
  assert.deepEqual(after.slice(0, -2), before);
  assert.deepEqual(contents(after.slice(-2)), ['Still there?', message.content]);
  assert.deepEqual(await (await chat.reopen()).session.transcript(), after);
}
