import { ChatService } from 'chatkeep';

/** A service, with its question asked but not sent, whose model calls one tool and then says "Done". */
export async function serviceThatCalls(tools, name, args = {}) {
  const call = { id: 'call_1', type: 'function', function: { name, arguments: JSON.stringify(args) } };
  async function fetchRequest({ messages }) {
    const said = messages.at(-1).role === 'tool' ? { content: 'Done' } : { content: '', tool_calls: [call] };
    return { choices: [{ message: { role: 'assistant', ...said } }] };
  }
  const service = await ChatService.create({ ai: { fetchRequest }, tools });
  await service.chat().user('Go');
  return service;
}

export const resultIn = (service) => service.getSnapshot().messages.find(({ role }) => role === 'tool');

/** The tool message that such a call ends in. */
export async function resultOfCall(...call) {
  const service = await serviceThatCalls(...call);
  await service.send();
  return resultIn(service);
}
