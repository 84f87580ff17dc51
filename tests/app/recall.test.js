import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, startServer, useApp } from './app.js';

const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name);

describe("the app's recall", LIMIT, () => {
  const startApp = useApp();

  it('is off until it is switched on for a named host, and links to what it found', async (test) => {
    const [app, cloud] = [await startApp(test), await startServer(test)];
    await app.exchange('Which database for billing?', 'We chose Postgres for billing');
    await app.button('New chat').click();
    assert.ok(!toolsOf(await app.exchange('Hello', 'Hi')).includes('recall'));

    await app.button("This chat's setup").click();
    const recall = app.page.getByRole('switch', { name: 'recall' });
    assert.equal(await recall.isChecked(), false);
    await app.page.getByText(`are then sent to ${new URL(app.url).host}`).waitFor();
    await recall.check();
    await app.button('Save').click();
    await app.page.getByRole('dialog').waitFor({ state: 'detached' });
    (await app.ask('What did we choose?')).call('recall', '{"query":"billing chose"}').end();
    const second = await app.model.next();
    assert.match(second.body.messages.at(-1).content, /Postgres/);
    await app.finish(second, 'An elephant');

    await app.reload();
    await app.page.getByRole('list', { name: 'Recalled passages' }).getByRole('link', { name: 'Postgres' }).click();
    await app.log.locator('[aria-current]').getByText('We chose Postgres').waitFor();
    await app.page.goBack();
    await app.see('An elephant');

    // The consent was for one host, so the other gets neither the tool nor the passages of the turn that it repeats.
    await app.useEndpoint({ 'Base URL': cloud.baseURL });
    await app.button('Regenerate').last().click();
    const elsewhere = await cloud.next();
    assert.ok(!toolsOf(elsewhere).includes('recall'));
    assert.doesNotMatch(JSON.stringify(elsewhere.body), /Postgres/);
    await app.finish(elsewhere, 'I forget');

    await app.option('Which database for billing?', 'Delete');
    await app.see('A passage of a chat that has been deleted');
  });
});
