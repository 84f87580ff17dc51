import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, startServer, useApp } from './app.js';

const heading = (app, name) => app.page.getByRole('heading', { name, level: 1, exact: true }).waitFor();

describe("a chat's title and usage", LIMIT, () => {
  const startApp = useApp();

  for (const kind of ['Agent', 'Session']) {
    it(`asks the chat's own endpoint for a title, once: ${kind}`, async (test) => {
      const [app, own] = [await startApp(test), await startServer(test)];
      const titles = own.takeTitles();
      app.model.takeTitles();
      await app.button('Model settings').click();
      await app.fill({ 'Base URL': own.baseURL, Model: 'small' });
      await app.button('Save only').click();
      await app.page.getByRole('radio', { name: kind }).check();
      await app.setUp(`${new URL(own.baseURL).host} (small)`, { Model: 'large' });
      await app.enter('When is high tide?');
      await app.finish(await own.next(), 'At nine');
      const request = await titles.next();
      assert.deepEqual([request.body.model, request.body.tools], ['large', undefined]);
      assert.match(request.body.messages[1].content, /high tide[^]*At nine/);
      request.say('<think>Short.</think>**Title:** “Tide times.”\n\nI hope that helps.').end();
      await heading(app, 'Tide times');
      await app.enter('And low?');
      await app.finish(await own.next(), 'At three');
      assert.deepEqual(await app.texts(), ['When is high tide?', 'At nine', 'And low?', 'At three']);
    });
  }

  it('keeps the title that the user gave meanwhile, and drops a written one with its message', async (test) => {
    const app = await startApp(test);
    const titles = app.model.takeTitles();
    await app.exchange('Cats?', 'Meow');
    const late = await titles.next();
    await app.button('Options for Cats?').click();
    await app.fill({ Title: 'Mine' });
    await app.button('Rename').click();
    await heading(app, 'Mine');
    late.say('Too late').end();

    await app.button('New chat').click();
    await app.exchange('My code is quokka', 'Noted');
    (await titles.next()).say('The code quokka').end();
    await heading(app, 'The code quokka');
    await app.erase('My code');
    await app.chats.getByText('quokka').waitFor({ state: 'detached' });
    assert.doesNotMatch(await app.stored(), /quokka/);
    await app.chats.getByText('Mine').waitFor();
  });

  it('adds up the usage of every version', async (test) => {
    const app = await startApp(test);
    const usage = { prompt_tokens: 1200, completion_tokens: 30, cost: 0.002 };
    (await app.ask('Go')).say('One').end('stop', { usage });
    await app.button('Regenerate').click();
    (await app.model.next()).say('Two').end('stop', { usage });
    await app.page.locator('#usage').getByText('2 requests · 2,400 tokens in, 60 out · cost 0.004').waitFor();
  });

  it('drops a written title with a reply that was continued since', async (test) => {
    const app = await startApp(test);
    const titles = app.model.takeTitles();
    (await app.ask('My code?')).say('It is quokka').end('length');
    (await titles.next()).say('About quokka').end();
    await heading(app, 'About quokka');
    await app.button('Continue').click();
    await app.finish(await app.model.next(), ', I think');
    await app.erase('I think');
    await heading(app, 'My code?');
  });
});
