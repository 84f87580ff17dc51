// What Node can ask of a tab.
import { DBOPFS } from '../../../dist/index.js';
import { openChat } from './front-ends.js';
import { witness } from './post.js';
import { answer, storedValue } from './script.js';

let storage;
let kept;

const rowsOf = ({ front }) =>
  front.getSnapshot().messages.map(({ role, content, outcome, interrupted, tool_call_id: callId }) => ({
    role,
    content,
    outcome,
    interrupted,
    callId,
  }));

const backendOf = async (backend) =>
  backend.folder ? (await import('../../../dist/node.js')).fileSystem(backend.folder) : backend;

export async function openStorage({ backend, isSealed }) {
  const key =
    isSealed && (await crypto.subtle.importKey('raw', new Uint8Array(32), 'AES-GCM', false, ['encrypt', 'decrypt']));
  storage = await new DBOPFS({
    applicationId: 'torture',
    backend: await backendOf(backend),
    encryption: key ? { key } : null,
  }).readyPromise;
  return storage.backend;
}

export function openTab(path) {
  window.open(path, '_blank', 'noopener');
}

export async function load(chat) {
  const opened = await openChat(storage, chat);
  return { rows: rowsOf(opened), damage: await opened.damage(), secrets: await opened.secrets?.() };
}

export const remove = ({ name }) => storage.delete('chats', name);

export async function loadValue() {
  return { text: await storage.get('values', 'value.txt'), keys: await storage.getAllKeys('values') };
}

/** Finishes the last turn if it was cut short, and takes the turn `id`. */
export async function goOn({ chat, id }) {
  const opened = await openChat(storage, { ...chat, pause: 0 });
  await opened.resume();
  await opened.turn(id);
}

/** Takes turns in each chat and replaces a value, all at once and without end. It only returns by failing. */
export async function work({ chats, writer, firstValue }) {
  const opened = await Promise.all(chats.map((chat) => openChat(storage, chat)));
  await witness({ isWorking: true });
  async function converse({ name, stride = 1 }, at) {
    for (let number = 0; ; number += stride) {
      await opened[at].turn(`${writer}.${number}`);
      await witness({ chat: name, resolved: `${writer}.${number}` });
    }
  }
  async function replace() {
    for (let number = firstValue; ; number += 1) {
      await storage.set('values', 'value.txt', storedValue(number));
      await witness({ value: number });
    }
  }
  await Promise.all([...chats.map(converse), replace()]);
}

/** Opens the chat that the tasks below work on. */
export async function keep(chat) {
  kept = await openChat(storage, chat);
}

/** Resolves the length of each turn's last request, and stops at a turn that fails. */
export async function takeTurns(ids) {
  const contexts = [];
  for (const id of ids) {
    try {
      await kept.turn(id);
    } catch (error) {
      return { contexts, failure: error.name, message: error.message };
    }
    contexts.push(kept.context().length);
  }
  return { contexts };
}

export const resume = () => kept.resume();

/** The snapshot's rows, once it has followed the other tabs as far as `length`. */
export async function shown(length = 0) {
  await new Promise((resolve) => {
    const look = () => kept.front.getSnapshot().messages.length >= length && resolve();
    kept.front.subscribe(look);
    look();
  });
  return rowsOf(kept);
}

export async function addBallast(size) {
  await storage.set('ballast', 'ballast.txt', answer('ballast', size));
}

export const dropBallast = () => storage.delete('ballast', 'ballast.txt');
