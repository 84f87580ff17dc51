// No bare imports here: workers and pages under a strict CSP have no import map.
import { contents, reply, say } from './messages.js';
import { readText, uniqueApplicationId } from './opfs.js';

/** Takes a turn with the package at `entry`. Resolves what a new session, and OPFS itself, then hold. */
export async function roundTrip(entry, storageOptions) {
  const { DBOPFS, PersistentAIChatSession } = await import(entry);
  const applicationId = uniqueApplicationId();
  const open = () =>
    PersistentAIChatSession.create({
      chat: () => reply('Ahoy'),
      storage: new DBOPFS({ applicationId, ...storageOptions }),
      chatFileName: 'chat.jsonl',
      memory: false,
    });

  await (await open()).send(say('Hi'));
  const lines = (await readText(`apps/${applicationId}/chats/chat.jsonl`)).trimEnd().split('\n');
  return {
    reopened: contents(await (await open()).transcript()),
    onDisk: contents(lines.map((line) => JSON.parse(line))),
  };
}
