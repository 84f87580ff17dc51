import { ChatService, DBOPFS } from 'chatkeep';
import { s3, startSync } from '/dist/sync.js';
import { check } from '../support/check.js';
import { fileOf, historyOf } from '../support/history.js';

const chat = async () => ({ message: { role: 'assistant', content: 'Fine, thanks' } });
const services = {};
let sync;

export async function start(options) {
  for (const applicationId of ['off', 'on']) {
    const storage = new DBOPFS({ applicationId });
    await storage.writeFile('chats', 'a.jsonl', fileOf('service', historyOf(100)));
    services[applicationId] = await ChatService.create({ chat, storage, chatFileName: 'a.jsonl' });
    if (applicationId === 'on')
      sync = await startSync({ storage, remote: s3(options), encryption: { passphrase: 'correct horse' } });
  }
  await sync.now();
}

/** After a pause of any length up to a second, so that some turns meet the push of the one before. */
export async function saveTurn(form) {
  await new Promise((resolve) => setTimeout(resolve, 100 + Math.random() * 800));
  const start = performance.now();
  await services[form].send({ text: 'How are you?' });
  return { ms: performance.now() - start };
}

export async function stop() {
  await sync.now();
  check(sync.getSnapshot().status === 'idle', 'the sync');
  await sync.stop();
}
