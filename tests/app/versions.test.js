import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, startServer, useApp } from './app.js';

async function stopAfter(app, reply, text) {
  reply.say(text);
  await app.see(text);
  await app.button('Stop').click();
  await app.idle();
}

async function press(app, name) {
  await app.button(name).last().click();
  return app.model.next();
}

describe('the versions of a reply in the app', LIMIT, () => {
  const startApp = useApp();

  it('says that Continue’s versions are erased together, and keeps the later turns in view', async (test) => {
    const app = await startApp(test);
    await stopAfter(app, await app.ask('Go'), 'Half');
    await app.finish(await press(app, 'Continue'), ' and whole');
    await app.exchange('Two', 'Second');
    await app.exchange('Three', 'Third');
    await app.button('Previous version').click();
    await app.see('Interrupted');
    await app.button('Erase message').last().click();
    assert.match(
      await app.page.getByRole('dialog').textContent(),
      /longer version of it that Continue made[^]*other versions, a fork/,
    );
    await app.button('Erase for good').click();
    await app.see('Third');
    assert.deepEqual(await app.texts(), ['Go', 'Two', 'Second', 'Three', 'Third']);
  });

  it('shows the first version when a regenerated and continued one is erased', async (test) => {
    const app = await startApp(test);
    await app.exchange('Go', 'First');
    await stopAfter(app, await press(app, 'Regenerate'), 'Half');
    await app.finish(await press(app, 'Continue'), ' and whole');
    await app.erase('Half');
    await app.see('First');
    assert.deepEqual(await app.texts(), ['Go', 'First']);
  });

  it('leaves nothing of an erased reply that was continued across a reload', async (test) => {
    const app = await startApp(test);
    await stopAfter(app, await app.ask('Go'), 'Quokka');
    (await press(app, 'Continue')).say(' wombat');
    await app.untilStored('wombat');
    await app.reload();
    await app.finish(await press(app, 'Continue'), ' numbat');
    await app.erase('Quokka wombat numbat');
    await app.page.getByRole('searchbox').fill('quokka');
    await app.page.getByText('No message matches').waitFor();
    assert.doesNotMatch(await app.stored(), /quokka|wombat|numbat/i);
  });

  it('offers Retry after a failed Continue or Regenerate, also after a reload, and repeats just that', async (test) => {
    const app = await startApp(test);
    (await app.ask('Go')).say('Half').end('length');
    (await press(app, 'Continue')).refuse(401, 'No');
    await app.button('Retry').waitFor();
    await app.reload();
    await app.finish(await press(app, 'Retry'), ' and whole');
    assert.deepEqual(await app.texts(), ['Go', 'Half and whole']);

    (await press(app, 'Regenerate')).refuse(401, 'No');
    await app.button('Retry').waitFor();
    await app.reload();
    await app.finish(await press(app, 'Retry'), 'Another');
    assert.deepEqual([await app.texts(), await app.button('Retry').count()], [['Go', 'Another'], 0]);
  });

  it('keeps the arrows on their own message, and no file name in the title, as every message is erased', async (test) => {
    const app = await startApp(test);
    await app.exchange('Go', 'First');
    await app.finish(await press(app, 'Regenerate'), 'Second');
    await app.erase('Go');
    await app.log.locator('article', { hasText: 'Second' }).getByRole('group', { name: 'Version 2 of 2' }).waitFor();
    await app.erase('Second');
    await app.see('First');
    assert.equal(await app.button('Previous version').count(), 0);
    await app.erase('First');
    await app.page.getByRole('heading', { name: 'Untitled' }).waitFor();
    assert.deepEqual(await app.chats.locator('.title').allTextContents(), ['Untitled']);
  });

  /** An app that has saved a second endpoint, and a function that regenerates the first reply with it. */
  async function startWithCloud(test) {
    const [app, cloud] = [await startApp(test), await startServer(test)];
    const { host } = new URL(cloud.baseURL);
    await app.button('Model settings').click();
    await app.fill({ 'Base URL': cloud.baseURL, Model: 'small' });
    await app.button('Save only').click();
    async function regenerate() {
      await app.button('Regenerate with another model').first().click();
      await app.page
        .getByRole('dialog')
        .getByLabel('Endpoint')
        .selectOption({ label: `${host} (small)` });
      await app.page.getByRole('dialog').getByRole('combobox', { name: 'Model', exact: true }).fill('large');
      await app.page.getByText(`The chat so far is sent to ${host}`).waitFor();
      await app.button('Ask this model').click();
      return cloud.next();
    }
    return { app, cloud, host, regenerate };
  }

  it('regenerates with another model, retries with that one after a reload, and then goes back', async (test) => {
    const { app, cloud, host, regenerate } = await startWithCloud(test);
    await app.exchange('Go', 'Local');
    await app.exchange('Later', 'Also local');
    (await regenerate()).refuse(401, 'Not now');
    await app.see(`This turn went to ${host}`);
    await app.reload();
    await app.button('Retry').click();
    const retried = await cloud.next();
    assert.equal(retried.body.model, 'large');
    await app.finish(retried, 'Cloud');
    await app.page.getByRole('group', { name: 'Version 2 of 2' }).waitFor();
    const { body } = await app.exchange('More', 'Local again');
    assert.deepEqual([body.model, body.messages[1].content], ['scripted', 'Cloud']);
  });

  it('gives the other model its own turn, through an approval, and no message that was queued', async (test) => {
    const { app, cloud, regenerate } = await startWithCloud(test);
    (await app.ask('Go')).say('Half');
    await app.enter('Private');
    await Promise.all([app.untilStored('Half'), app.untilQueued('Private')]);
    await app.reload();
    const reply = await regenerate();
    await app.enter('Private too');
    await app.button('Steer').nth(1).waitFor();
    reply.call('get_locale', '{"reason":"To know"}').end();
    await app.button('Approve').click();
    (await cloud.next()).say('Cloud').end();
    (await app.model.next()).say('Local').end();
    await app.finish(await app.model.next(), 'Local again');
    assert.deepEqual((await app.texts()).slice(-5), ['Cloud', 'Private', 'Local', 'Private too', 'Local again']);
  });

  it("goes on with the chat's own model when the other one's reply has failed or was erased", async (test) => {
    const { app, regenerate } = await startWithCloud(test);
    (await app.ask('Go')).say('Half').end('length');
    (await regenerate()).refuse(401, 'No');
    await app.finish(await press(app, 'Continue'), ' and whole');
    await app.finish(await regenerate(), 'Cloud');
    for (const text of ['Cloud', 'Half']) await app.erase(text);
    await app.finish(await press(app, 'Retry'), 'Local');
  });
});
