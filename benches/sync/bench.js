// What sync asks of real MinIO, counted in Node; and in Chromium, what it adds to saving a turn.
import { ChatService, DBOPFS } from '../../dist/index.js';
import { s3, startSync } from '../../dist/sync.js';
import { startBucket } from '../../scripts/bucket/server.js';
import { callerOf } from '../support/browser.js';
import { check } from '../support/check.js';
import { interleaved, median, rounded } from '../support/figures.js';
import { fileOf, historyOf } from '../support/history.js';

const [STORES, MESSAGES, LONG_CHAT, PUSHES] = [[500, 5000], 10, 10_000, 64];

const encryption = { passphrase: 'correct horse' };
const [{ content: question }, { content: answer }] = historyOf(2);
const chat = async () => ({ message: { role: 'assistant', content: answer } });

/** Every HTTP request that `work` makes. */
async function counted(work) {
  const [{ fetch }, cost, start] = [globalThis, { requests: 0, bytesSent: 0 }, performance.now()];
  globalThis.fetch = (url, init) => {
    cost.requests += 1;
    cost.bytesSent += init.body?.length ?? 0;
    return fetch(url, init);
  };
  await work().finally(() => (globalThis.fetch = fetch));
  return { ...cost, seconds: rounded((performance.now() - start) / 1000) };
}

async function pushes(storage, sync, chatFileName) {
  const [service, costs] = [await ChatService.create({ chat, storage, chatFileName, systemPromptDir: '' }), []];
  for (let turn = 0; turn < PUSHES; turn += 1)
    costs.push(await counted(() => service.send({ text: question }).then(sync.now)));
  const [requests, bytes] = [costs.map((cost) => cost.requests), costs.map((cost) => cost.bytesSent)];
  return {
    mostRequests: Math.max(...requests),
    medianBytes: median(bytes),
    meanBytes: rounded(bytes.reduce((a, b) => a + b) / PUSHES),
    mostBytes: Math.max(...bytes),
  };
}

async function costsAt(options, count) {
  const [storage, fresh] = [new DBOPFS({ backend: 'memory' }), new DBOPFS({ backend: 'memory' })];
  for (let at = 0; at < count; at += 1)
    await storage.writeFile(
      'chats',
      String(at),
      fileOf('service', historyOf(at === 1 ? LONG_CHAT : MESSAGES), 1.7e12 + at * 1e5),
    );
  let sync;
  const start = (storage) => async () => (sync = await startSync({ storage, remote: s3(options), encryption })).now();
  const firstUpload = await counted(start(storage));
  const figures = {
    firstUpload,
    idlePoll: (await counted(sync.now)).requests,
    pushInShortChat: await pushes(storage, sync, '0'),
    pushInLongChat: await pushes(storage, sync, '1'),
  };
  await sync.stop();

  const arrivals = [];
  fresh.subscribeChanges(({ detail }) => arrivals.push(Number(detail.fileName)));
  const newDevice = await counted(start(fresh));
  await sync.stop();
  check(new Set(arrivals).size === count, 'the chats');
  check(
    arrivals.slice(0, 20).every((at) => at < 2 || at >= count - 32),
    'the newest coming first',
  );
  return { ...figures, newDevice };
}

export async function measure(page) {
  const server = await startBucket();
  try {
    const { endpoint, bucket, region, credentials } = server;
    const [options, call, figures] = [
      (prefix) => ({ endpoint, bucket, region, credentials, prefix }),
      callerOf(page, 'sync'),
      {},
    ];
    await call('start', options('page'));
    figures.saving = await interleaved({ off: () => call('saveTurn', 'off'), on: () => call('saveTurn', 'on') }, 31);
    await call('stop');
    for (const count of STORES) figures[count] = await costsAt(options(`chats-${count}`), count);
    return figures;
  } finally {
    await server.stop();
  }
}
