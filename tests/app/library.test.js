import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { describe, it } from 'node:test';
import { LIMIT, useApp } from './app.js';

const chatOf = (question, answer) =>
  JSON.stringify({
    messages: [
      { role: 'user', content: question },
      { role: 'assistant', content: answer },
    ],
  });

async function downloaded(page, action) {
  const [download] = await Promise.all([page.waitForEvent('download'), action()]);
  return readFile(await download.path());
}

describe("the app's library", LIMIT, () => {
  const startApp = useApp();

  it('filters by title, and opens a hit at its message on another branch', async (test) => {
    const app = await startApp(test);
    await app.exchange('Café hours', 'Ask the heron');
    await app.button('Regenerate').click();
    await app.finish(await app.model.next(), 'Nine to five');
    await app.button('New chat').click();
    await app.exchange('Tides', 'Low');

    await app.page.keyboard.press('Control+k');
    await app.page.locator('#search:focus').fill('cafe');
    await app.chats.getByText('Tides').waitFor({ state: 'detached' });
    assert.deepEqual(await app.chats.locator('.title').allTextContents(), ['Café hours']);
    await app.page.getByRole('searchbox').fill('hero');
    await app.page.getByRole('link', { name: 'Ask the heron' }).press('Enter');
    await app.log.locator('[aria-current]:focus').getByText('Ask the heron').waitFor();
    assert.deepEqual(await app.texts(), ['Café hours', 'Ask the heron']);
  });

  for (const kind of ['Agent', 'Session']) {
    it(`forks from a message and as a whole, and follows another tab: ${kind}`, async (test) => {
      const app = await startApp(test);
      await app.page.getByRole('radio', { name: kind }).check();
      await app.exchange('One', 'Two');
      const original = await app.openTab(app.page.url());
      await original.idle();
      await app.exchange('Three', 'Four');
      await original.see('Four');
      await app.button('Fork from here').nth(1).click();
      await app.log.getByText('Four').waitFor({ state: 'detached' });
      await app.exchange('Five', 'Six');
      assert.deepEqual(await app.texts(), ['One', 'Two', 'Five', 'Six']);
      assert.deepEqual(await original.texts(), ['One', 'Two', 'Three', 'Four']);
      await app.option('One (fork)', 'Fork');
      await app.page.getByRole('heading', { name: 'One (fork 2)' }).waitFor();
    });
  }

  it('goes on with the chat that the one-chat page stored', async (test) => {
    const app = await startApp(test);
    await app.page.evaluate(async () => {
      const { DBOPFS, PersistentAIChatSession } = await import('chatkeep');
      const storage = new DBOPFS({ applicationId: 'chatkeep-demo' });
      const chat = async () => ({ message: { content: 'Long ago' } });
      const session = await PersistentAIChatSession.create({
        chat,
        storage,
        chatFileName: 'demo.jsonl',
        memory: false,
      });
      await session.send({ message: { content: 'When?' } });
    });
    await app.reload();
    await app.chats.getByText('When?').click();
    await app.see('Long ago');
    assert.deepEqual(
      (await app.exchange('And?', 'Now')).body.messages.map(({ content }) => content),
      ['When?', 'Long ago', 'And?'],
    );
  });

  it('imports by drop, exports Markdown, and restores a backup elsewhere', async (test) => {
    const app = await startApp(test);
    await app.transfer('drop', 'nav', 'chats.jsonl', `${chatOf('Kelp?', 'Brown')}\n${chatOf('Sand?', 'Yellow')}\n`);
    await app.see('Imported 2 chats.');
    assert.match(
      String(await downloaded(app.page, () => app.button('Markdown').click())),
      /^(?=[^]*Brown)(?=[^]*Yellow)/,
    );
    assert.match(
      String(await downloaded(app.page, () => app.option('Kelp?', 'Export as Markdown'))),
      /^(?=[^]*Brown)(?![^]*Yellow)/,
    );
    const backup = [{ name: 'backup.zip', content: await downloaded(app.page, () => app.button('Back up').click()) }];

    const elsewhere = await startApp(test);
    await elsewhere.pick('Import', backup);
    await elsewhere.see('Imported 2 chats.');
    await elsewhere.chats.getByText('Sand?').click();
    await elsewhere.see('Yellow');
    await elsewhere.pick('Import', [...backup, { name: 'notes.json', content: 'Dear diary' }]);
    await elsewhere.see('Imported 0 chats.');
    assert.match(
      await elsewhere.page.locator('#imported').textContent(),
      /2 chats were here already[^]*notes\.json: \S/,
    );
  });

  it('shows the progress of an import, and cancels it', async (test) => {
    const app = await startApp(test);
    const COUNT = 5000;
    const content = Array.from({ length: COUNT }, (_, at) => chatOf(`Question ${at}`, 'word '.repeat(200))).join('\n');
    await app.pick('Import', [{ name: 'many.jsonl', content }]);
    await app.page.waitForFunction(() => document.querySelector('progress')?.value > 0);
    await app.chats.getByRole('link').first().waitFor();
    await app.button('Cancel import').click();
    await app.see('Import cancelled');
    const kept = await app.page.evaluate(async () => (await (await import('./store.js')).library.list()).length);
    assert.ok(kept > 0 && kept < COUNT, `${kept} chats were kept`);
  });

  it('names what an import could not keep', async (test) => {
    const app = await startApp(test);
    const chat = {
      name: 'Gulls',
      chat_messages: [{ sender: 'human', text: 'Look', files: [{ file_name: 'gull.png' }] }],
    };
    await app.transfer('drop', 'nav', 'conversations.json', JSON.stringify([chat]));
    await app.see('Not kept of “Gulls”: the file gull.png is not in the export');
  });

  it('shows the progress of a backup, pins a chat, and gives more hits on request', async (test) => {
    const app = await startApp(test);
    await app.pick('Import', [
      {
        name: 'many.jsonl',
        content: Array.from({ length: 40 }, (_, at) => chatOf(`Question ${at}`, 'Kelp')).join('\n'),
      },
    ]);
    await app.see('Imported 40 chats.');
    await Promise.all([
      app.see(/Exporting: \d+ of 40 chats/),
      downloaded(app.page, () => app.button('Back up').click()),
    ]);

    const last = await app.chats.locator('.title').last().textContent();
    await app.option(last, 'Pin');
    await app.chats.getByRole('link').first().getByText('Pinned').waitFor();
    assert.equal(await app.chats.locator('.title').first().textContent(), last);

    await app.page.getByRole('searchbox').fill('kelp');
    await app.page.getByRole('heading', { name: 'The best 30 messages' }).waitFor();
    await app.button('Show more messages').click();
    await app.page.locator('.snippet mark').nth(39).waitFor();
    assert.equal(await app.button('Show more messages').count(), 0);
  });

  it('shows the storage in use, and asks the browser to keep it', async (test) => {
    const app = await startApp(test);
    await app.page
      .locator('#storage')
      .getByText(/[\d.]+ \w?B used/)
      .waitFor();
    await app.page.evaluate(() => (navigator.storage.persist = async () => false));
    await app.button('Protect from clean-up').click();
    await app.see('export a backup');
    await app.page.evaluate(
      () => (navigator.storage.persist = () => (navigator.storage.persisted = async () => true)()),
    );
    await app.button('Protect from clean-up').click();
    await app.page.getByText('The browser will keep it').waitFor();
  });

  it('restores a chat from a backup that is imported just after its deletion', async (test) => {
    const app = await startApp(test);
    await app.exchange('Kelp?', 'Brown');
    const backup = [{ name: 'backup.zip', content: await downloaded(app.page, () => app.button('Back up').click()) }];
    await app.option('Kelp?', 'Delete');
    await app.pick('Import', backup);
    await app.button('Cancel import').click();
    await app.see('Import cancelled');
    await app.pick('Import', backup);
    await app.see('Imported 1 chat.');
    assert.equal(await app.button('Undo').count(), 0);
    await app.reload();
    await app.chats.getByText('Kelp?').click();
    await app.see('Brown');
  });
});
