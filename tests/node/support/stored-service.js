// A durable service on a mock server, which can be opened again as after a reload.
import { ChatService, DBOPFS, openAICompatible } from 'chatkeep';
import { mockFetch } from './service.js';

export async function open(replies, options) {
  const { fetch, requests } = mockFetch(replies);
  const ai = openAICompatible({ baseURL: 'http://model.test', model: 'm', apiKey: 'sk-of-ai', fetch, maxRetries: 1 });
  const [storage, bodies] = [new DBOPFS({ backend: 'memory' }), () => requests.map(({ body }) => body)];
  const reopen = () => ChatService.create({ ai, storage, chatFileName: 'a.jsonl', ...options });
  const file = async () => (await storage.readFile('chats', 'a.jsonl')).text();
  return { service: await reopen(), reopen, bodies, storage, file, models: () => bodies().map(({ model }) => model) };
}

/** A reply that fails, and is not asked for again. */
export const refusal = () => new Response('{"error":{"message":"no"}}', { status: 401 });

/** Resolves once the snapshot passes the test. */
export function until(service, test) {
  return new Promise((resolve) => {
    const check = () => test(service.getSnapshot()) && (stop(), resolve());
    const stop = service.subscribe(check);
    check();
  });
}
