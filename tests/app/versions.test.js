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

  it('regenerates with another model, retries with that one after a reload, and then goes back', async (test) => {
    const [app, cloud] = [await startApp(test), await startServer(test)];
    await app.button('Model settings').click();
    await app.fill({ 'Base URL': cloud.baseURL, Model: 'small' });
    await app.button('Save only').click();
    await app.exchange('Go', 'Local');
    await app.button('Regenerate with another model').click();
    const { host } = new URL(cloud.baseURL);
    await app.page
      .getByRole('dialog')
      .getByLabel('Endpoint')
      .selectOption({ label: `${host} (small)` });
    await app.page.getByRole('dialog').getByRole('combobox', { name: 'Model', exact: true }).fill('large');
    await app.page.getByText(`The chat so far is sent to ${host}`).waitFor();
    await app.button('Ask this model').click();
    (await cloud.next()).refuse(401, 'Not now');
    await app.button('Retry').waitFor();
    await app.reload();
    await app.button('Retry').click();
    const retried = await cloud.next();
    assert.equal(retried.body.model, 'large');
    await app.finish(retried, 'Cloud');
    await app.page.getByRole('group', { name: 'Version 2 of 2' }).waitFor();
    const { body } = await app.exchange('More', 'Local again');
    assert.deepEqual([body.model, body.messages[1].content], ['scripted', 'Cloud']);
  });
});
