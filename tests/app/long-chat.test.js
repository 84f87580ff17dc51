import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, useApp } from './app.js';

const COUNT = 100_000;
const MOST_ROWS = 120;

/** Runs in the page, and writes the chat in the stored format. Resolves its size. */
async function storeChat([kind, count, waitsForApproval]) {
  const { storage, library } = await import('./store.js');
  const rows = Array.from({ length: count }, (_, at) => {
    const [role, origin] = at % 2 ? ['assistant', 'model'] : ['user', 'user'];
    const content = `Message ${at}.`;
    if (kind === 'session') return { role, content, timestamp: 1e12 + at };
    return {
      type: 'message',
      id: `m${at}`,
      parent: at ? `m${at - 1}` : null,
      role,
      content,
      createdAt: 1e12 + at,
      origin,
    };
  });
  if (waitsForApproval) {
    const last = rows.at(-1);
    Object.assign(last, {
      runs: true,
      tool_calls: [{ id: 'c', type: 'function', function: { name: 'get_locale', arguments: '{"reason":"To know"}' } }],
    });
    rows.push({ type: 'asked', message: last.id, call: 'c', approval: 'c' });
  }
  // In version 1 a call belongs to no copy of the chat, so one that is written here can be approved.
  const version = waitsForApproval ? { version: 1 } : { version: 2, copy: 'test' };
  if (kind === 'service') rows.unshift({ format: 'chatkeep-service', ...version, sessionId: crypto.randomUUID() });
  const text = rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  await storage.writeFile('chats', 'long.jsonl', text);
  // A file from outside is read once, for the catalogue.
  await library.list();
  return text.length;
}

/** Runs in the page and in each worker, and counts what any way of reading a file gives. */
function countReads() {
  if ('bytesRead' in globalThis) return;
  globalThis.bytesRead = 0;
  const count = (prototype, method, sizeOf) => {
    const original = prototype?.[method];
    if (!original) return;
    prototype[method] = function (...args) {
      const result = original.apply(this, args);
      globalThis.bytesRead += sizeOf(this, result);
      return result;
    };
  };
  for (const method of ['arrayBuffer', 'bytes', 'stream', 'text']) count(Blob.prototype, method, (blob) => blob.size);
  count(globalThis.FileSystemSyncAccessHandle?.prototype, 'read', (_, length) => length);
}

const inEveryThread = (page, job) => Promise.all([page, ...page.workers()].map((thread) => thread.evaluate(job)));
const bytesRead = async (page) =>
  (await inEveryThread(page, () => globalThis.bytesRead)).reduce((sum, bytes) => sum + bytes);
const numbersShown = async (app) => (await app.texts()).map((text) => Number(text.match(/\d+/)));

/** Scrolls to an edge, waits for the window to move, and checks that the row at that edge stayed in view. */
async function scrollOn(app, edge) {
  const stayed = await app.page.locator('#scroller').evaluate(async (box, edge) => {
    const log = box.querySelector('[role=log]');
    const row = edge === 'top' ? log.firstElementChild : log.lastElementChild;
    box.scrollTop = edge === 'top' ? 0 : box.scrollHeight;
    const { top } = row.getBoundingClientRect();
    await new Promise((resolve) => new MutationObserver(resolve).observe(log, { childList: true }));
    await new Promise(requestAnimationFrame);
    return row.isConnected && Math.abs(row.getBoundingClientRect().top - top) < 2;
  }, edge);
  assert.ok(stayed, `the view jumped at the ${edge}`);
  const numbers = await numbersShown(app);
  assert.ok(numbers.length <= MOST_ROWS, `${numbers.length} rows`);
  assert.deepEqual(
    numbers,
    numbers.map((_, at) => numbers[0] + at),
  );
  return numbers;
}

describe('a long chat in the app', LIMIT, () => {
  const startApp = useApp();

  for (const kind of ['service', 'session']) {
    it(`opens 100,000 messages on the last page, and scrolls without reading them all: ${kind}`, async (test) => {
      const app = await startApp(test);
      app.page.setDefaultTimeout(0);
      const size = await app.page.evaluate(storeChat, [kind, COUNT, false]);
      await app.reload();
      await app.chats.getByRole('link').waitFor();
      await inEveryThread(app.page, countReads);
      await app.chats.getByRole('link').click();
      await app.see(`Message ${COUNT - 1}.`);
      await app.idle();
      const last = await app.log.getByText(`Message ${COUNT - 1}.`).boundingBox();
      assert.ok(last.y > 0 && last.y < app.page.viewportSize().height, 'the last message is in view');
      const toOpen = await bytesRead(app.page);

      let numbers;
      for (let page = 0; page < 6; page++) numbers = await scrollOn(app, 'top');
      assert.equal(numbers[0], COUNT - 280);
      assert.equal((await scrollOn(app, 'bottom'))[0], COUNT - 240);
      await app.button('Jump to the latest').click();
      await app.see(`Message ${COUNT - 1}.`);
      const toScroll = await bytesRead(app.page);
      test.diagnostic(`Of ${size} bytes, ${toOpen} were read to open it and ${toScroll} by six pages back`);
      assert.ok(toOpen > 0 && toOpen < size / 20 && toScroll < size / 5);

      const { body } = await app.exchange('More?', 'Yes');
      // A session loads all of its chat to go on, which shows that the count sees such a read.
      assert.equal((await bytesRead(app.page)) >= size, kind === 'session');
      assert.ok(body.messages.length > 2 && body.messages.length < COUNT / 20);
      assert.deepEqual((await app.texts()).slice(-3), [`Message ${COUNT - 1}.`, 'More?', 'Yes']);
    });
  }

  it('opens a search hit that is many pages back', async (test) => {
    const app = await startApp(test);
    await app.page.evaluate(storeChat, ['session', 5000, false]);
    await app.page.getByRole('searchbox').fill('1234 ');
    await app.page.getByRole('link', { name: 'Message 1234.' }).click();
    const hit = await app.log.locator('[aria-current]:focus').getByText('Message 1234.').boundingBox();
    assert.ok(hit.y > 0 && hit.y < app.page.viewportSize().height, 'the hit is in view');
    assert.equal((await numbersShown(app)).length, MOST_ROWS);
  });

  it('offers the buttons of an approval that waits', async (test) => {
    const app = await startApp(test);
    assert.ok((await app.page.evaluate(storeChat, ['service', 12_000, true])) > 2 ** 20);
    await app.chats.getByRole('link').click();
    await app.button('Approve').click();
    const reply = await app.model.next();
    assert.match(reply.body.messages.at(-1).content, /timeZone/);
    await app.finish(reply, 'Here');
  });
});
