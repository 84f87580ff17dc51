// Made-up chats, and their files in each front end's format.
import { newProse } from './prose.js';

export const APP = 'bench';

let texts;

/** Questions and answers of 200 characters each. */
export function historyOf(length) {
  texts ??= newProse(3)
    .text(60_000)
    .match(/\S.{198}/g)
    .slice(0, 997)
    .map((text) => `${text}.`);
  return Array.from({ length }, (_, at) => ({
    role: at % 2 ? 'assistant' : 'user',
    content: texts[at % texts.length],
  }));
}

/** `kind` is `session` or `service`. */
export function fileOf(kind, messages, startTime = 1.7e12) {
  const id = (at) => (Math.imul(at + 1, 2654435761) >>> 0).toString(36).padStart(18, 'k3x9q7w2m5z8r4t6v1');
  const rows = messages.map((message, at) =>
    kind === 'session'
      ? { ...message, timestamp: startTime + at }
      : {
          type: 'message',
          id: id(at),
          parent: at ? id(at - 1) : null,
          ...message,
          createdAt: startTime + at,
          origin: message.role === 'user' ? 'user' : 'model',
          clock: startTime + at,
          by: 'k3x9q7w2m',
        },
  );
  if (kind === 'service')
    rows.unshift({ format: 'chatkeep-service', version: 2, sessionId: `s${startTime}`, copy: 'z8r4t6v1k' });
  return rows.map((row) => `${JSON.stringify(row)}\n`).join('');
}

/** Straight from OPFS. */
export async function chatFolder(applicationId = APP) {
  let folder = await navigator.storage.getDirectory();
  for (const name of ['apps', applicationId, 'chats']) folder = await folder.getDirectoryHandle(name);
  return folder;
}
