// No bare imports here: workers and pages under a strict CSP have no import map.
import { call, calling, contents, reply, say } from './messages.js';
import { readText, uniqueApplicationId } from './opfs.js';

/** Takes a turn in each front end with the package at `entry`. Resolves what a new one, and OPFS itself, then hold. */
export async function roundTrip(entry, storageOptions) {
  const { ChatService, DBOPFS, PersistentAIChatSession, defineTool } = await import(entry);
  const applicationId = uniqueApplicationId();
  const where = (chatFileName) => ({ storage: new DBOPFS({ applicationId, ...storageOptions }), chatFileName });
  async function onDisk(name) {
    const lines = (await readText(`apps/${applicationId}/chats/${name}`)).trimEnd().split('\n');
    return contents(lines.map((line) => JSON.parse(line)).filter(({ role }) => role));
  }

  const openSession = () =>
    PersistentAIChatSession.create({ chat: () => reply('Ahoy'), memory: false, ...where('session.jsonl') });
  await (await openSession()).send(say('Hi'));

  // With a schema, since most validators need `eval`.
  const parameters = { type: 'object', properties: { message: { type: 'string' } }, required: ['message'] };
  const tools = [defineTool({ name: 'tide', parameters, execute: ({ message }) => message })];
  const chat = ({ messages }) => (messages.length > 1 ? reply('Ahoy') : calling(call('a', 'Low')));
  const openService = () => ChatService.create({ chat, tools, ...where('service.jsonl') });
  const service = await openService();
  await service.chat().user('Hi');
  await service.send();

  return {
    session: { reopened: contents(await (await openSession()).transcript()), onDisk: await onDisk('session.jsonl') },
    service: { reopened: contents((await openService()).chat().messages()), onDisk: await onDisk('service.jsonl') },
  };
}
