import { assert } from 'chai';
import { ChatService, PersistentAIChatSession } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { scriptedProvider } from './provider.js';
import { newStorage } from './storage.js';

export const EVERY_BACKEND = ['opfs', 'indexeddb', 'memory'];

export const PNG = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10, 0, 255, 254]);

export const bytesOf = async (blob) => new Uint8Array(await blob.arrayBuffer());
export const contentsOf = async (library, name) => (await library.read(name)).messages.map(({ content }) => content);
export const titlesOf = async (library) => (await library.list()).map(({ title }) => title);

export const failureOf = (promise) =>
  promise.then(
    () => assert.fail('It did not reject.'),
    (error) => error,
  );

export function newLibrary(backend = 'memory') {
  const storage = newStorage({ backend });
  return { storage, library: new ChatLibrary(storage) };
}

export async function sessionTurn(storage, chatFileName, question, answer) {
  const { provider } = scriptedProvider([answer]);
  const session = await PersistentAIChatSession.create({ chat: provider, storage, chatFileName, memory: false });
  await session.send({ message: { content: question } });
}

export async function serviceTurn(storage, chatFileName, question, answer, attachments) {
  const { provider, requests } = scriptedProvider([answer]);
  const service = await ChatService.create({ chat: provider, storage, chatFileName });
  await service.chat().user(question, { attachments });
  await service.send();
  return { service, requests };
}

export function chatGPTConversation(id, question = `Question ${id}`) {
  const node = (role, parent, text) => ({
    parent,
    message: { author: { role }, create_time: 1.7e9, content: { content_type: 'text', parts: [text] } },
  });
  return {
    id,
    title: `Title ${id}`,
    current_node: 'a',
    mapping: { q: node('user', null, question), a: node('assistant', 'q', `Answer ${id}`) },
  };
}
