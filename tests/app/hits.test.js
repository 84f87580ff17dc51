import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, useApp } from './app.js';

async function openHit(app, word) {
  await app.page.getByRole('searchbox').fill(word);
  await app.page.getByRole('list', { name: 'Matching messages' }).getByRole('link', { name: word }).click();
}

const seeHit = (app, word) => app.log.locator('[aria-current]').getByText(word).waitFor();

async function regenerate(app, answer) {
  await app.button('Regenerate').first().click();
  await app.finish(await app.model.next(), answer);
}

describe("the app's search hits", LIMIT, () => {
  const startApp = useApp();

  /** A chat begun in this visit, whose first answer is no longer the active one. */
  async function startWithVersions(test) {
    const app = await startApp(test);
    await app.exchange('Which?', 'Walrus');
    await regenerate(app, 'Heron');
    return app;
  }

  it('goes between hits on two branches, also with Back', async (test) => {
    const app = await startWithVersions(test);
    for (const word of ['Walrus', 'Heron']) {
      await openHit(app, word);
      await seeHit(app, word);
    }
    await app.page.goBack();
    await seeHit(app, 'Walrus');
    await app.reload();
    await seeHit(app, 'Walrus');
  });

  it('stays where the user went on from a hit, after Back and after a reload', async (test) => {
    const app = await startWithVersions(test);
    await openHit(app, 'Walrus');
    await seeHit(app, 'Walrus');
    await regenerate(app, 'Otter');
    await app.exchange('And?', 'Seal');
    assert.doesNotMatch(app.page.url(), /message=/);
    await app.button('New chat').click();
    await app.page.goBack();
    await app.see('Seal');
    await app.reload();
    assert.deepEqual(
      (await app.exchange('More', 'No')).body.messages.map(({ content }) => content),
      ['Which?', 'Otter', 'And?', 'Seal', 'More'],
    );
  });

  it('only offers an old hit once the chat has gone on elsewhere', async (test) => {
    const app = await startWithVersions(test);
    const other = await app.openTab(app.page.url());
    await openHit(app, 'Walrus');
    await other.see('Walrus');
    await regenerate({ ...other, model: app.model }, 'Otter');
    await app.button('New chat').click();
    for (const revisit of [() => app.page.goBack(), app.reload]) {
      await revisit();
      await app.see('in another version');
      assert.deepEqual(await app.texts(), ['Which?', 'Otter']);
    }
    await app.button('Show it').click();
    await seeHit(app, 'Walrus');
  });

  it('shows the version that is left when the one in view is erased', async (test) => {
    const app = await startWithVersions(test);
    await app.button('Erase message').last().click();
    await app.button('Erase for good').click();
    await app.see('Walrus');
    assert.deepEqual(await app.texts(), ['Which?', 'Walrus']);
  });

  it('forgets a hit that was erased, here or in another tab', async (test) => {
    const app = await startApp(test);
    await app.exchange('Which?', 'Walrus');
    await app.exchange('And?', 'Heron');
    await openHit(app, 'Walrus');
    await seeHit(app, 'Walrus');
    const link = app.page.url();
    const other = await app.openTab(link);
    await seeHit(other, 'Walrus');
    await app.button('Erase message').nth(1).click();
    await app.button('Erase for good').click();
    for (const tab of [app, other]) {
      await tab.log.getByText('Walrus').waitFor({ state: 'detached' });
      await tab.reload();
      await tab.page.waitForFunction(() => !location.hash.includes('message='));
      assert.equal(await tab.page.getByRole('alert').count(), 0);
    }
    await (await app.openTab(link)).see('no longer in this chat');
  });

  it('lets a reply end before it offers the branch of a hit', async (test) => {
    const app = await startWithVersions(test);
    const reply = (await app.ask('More')).say('Half');
    await openHit(app, 'Walrus');
    await app.see('when the reply has ended');
    assert.ok(await app.button('Show it').isDisabled());
    await app.finish(reply, ' and whole');
    assert.equal((await app.texts()).at(-1), 'Half and whole');
    await app.button('Show it').click();
    await seeHit(app, 'Walrus');
    assert.equal(await app.page.locator('.banner').count(), 0);
  });

  it("shows a snippet without Markdown's marks", async (test) => {
    const app = await startApp(test);
    await app.exchange('Which?', '## Kinds\n\nThe **walrus** is `2*3*4` [big](https://example.com/tusk), <b>.');
    for (const [word, snippet] of [
      ['walrus', 'Kinds The walrus is 2*3*4 big, <b>.'],
      ['tusk', 'example.com/tusk'],
    ]) {
      await app.page.getByRole('searchbox').fill(word);
      await app.page.locator('.snippet mark').getByText(word, { exact: true }).waitFor();
      const shown = await app.page.locator('.snippet').textContent();
      assert.ok(shown.includes(snippet), shown);
    }
  });

  it('scrolls to a hit deep in a result or a reply, and marks whole words alone', async (test) => {
    const app = await startApp(test);
    const lines = (word) =>
      Array.from({ length: 60 }, (_, at) => (at === 35 ? `Modern ${word}` : `We start line ${at}`));
    const call = { id: 'c', type: 'function', function: { name: 'read', arguments: '{}' } };
    await app.openChat([
      { role: 'user', content: 'Go' },
      { role: 'assistant', content: '', tool_calls: [call] },
      { role: 'tool', tool_call_id: 'c', content: lines('heron').join('\n') },
      { role: 'assistant', content: lines('art').join('\n\n') },
      ...Array.from({ length: 20 }, (_, at) => ({ role: at % 2 ? 'assistant' : 'user', content: 'Filler' })),
    ]);
    for (const word of ['heron', 'art']) {
      await app.page.getByRole('searchbox').fill(`${word} `);
      await app.page.getByRole('link', { name: `Modern ${word}` }).click();
      await app.log.locator('[aria-current]:focus', { hasText: `Modern ${word}` }).waitFor();
      const marks = await app.page.evaluate(() =>
        [...CSS.highlights.get('hit')].map((range) => {
          const { x, y, width, height } = range.getBoundingClientRect();
          return [
            String(range),
            document.elementFromPoint(x + width / 2, y + height / 2) === range.startContainer.parentElement,
          ];
        }),
      );
      assert.deepEqual(marks, [[word, true]]);
    }
  });

  it("finds a title's words in any order and without accents, and narrows a search by date", async (test) => {
    const app = await startApp(test);
    const chatOf = (title, content, day) => ({
      title,
      messages: [{ role: 'user', content, createdAt: +new Date(`${day}T23:30`) }],
    });
    const chats = [
      chatOf('Crème brûlée recipe', 'Heron in spring', '2024-03-10'),
      chatOf('Other', 'Heron in autumn', '2024-10-10'),
    ];
    await app.transfer('drop', 'nav', 'chats.json', JSON.stringify(chats));
    await app.chats.getByText('Other').waitFor();
    await app.page.getByRole('searchbox').fill('recipe creme');
    assert.deepEqual(await app.chats.locator('.title').allTextContents(), ['Crème brûlée recipe']);

    const hits = app.page.getByRole('list', { name: 'Matching messages' });
    await app.page.getByRole('searchbox').fill('heron');
    await app.page.getByText('Narrow by date').click();
    for (const [label, day, shown, hidden] of [
      ['To', '2024-03-10', 'spring', 'autumn'],
      ['From', '2024-10-10', 'autumn', 'spring'],
    ]) {
      await hits.getByRole('link').nth(1).waitFor();
      await app.page.getByLabel(label, { exact: true }).fill(day);
      await hits.getByText(hidden).waitFor({ state: 'detached' });
      await hits.getByText(shown).waitFor();
      await app.button('Any date').click();
    }
  });
});
