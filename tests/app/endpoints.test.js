import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, startServer, useApp } from './app.js';

/** Resolves the request that `server` got. */
async function exchangeWith(tab, server, question = 'Go') {
  await tab.page.getByRole('dialog').waitFor({ state: 'detached' });
  await tab.idle();
  await tab.box.fill(question);
  await tab.button('Send').click();
  const request = await server.next();
  await tab.finish(request, 'Done');
  return request;
}

describe("the app's endpoints", LIMIT, () => {
  const startApp = useApp();

  it('keeps a key and headers for their host, and every tab on the same model', async (test) => {
    const [app, a, b] = [await startApp(test), await startServer(test), await startServer(test)];
    const other = await app.openTab();
    await app.useEndpoint({ 'Base URL': a.baseURL, Model: 'one', 'API key': 'key-a', Headers: 'X-Team: secret-a' });
    for (const tab of [app, other]) {
      await tab.page.getByRole('status').getByText('one at').waitFor();
      const { headers } = await exchangeWith(tab, a);
      assert.deepEqual([headers.authorization, headers['x-team']], ['Bearer key-a', 'secret-a']);
    }
    assert.doesNotMatch(await app.stored(), /key-a|secret-a/);

    await app.useEndpoint({ 'Base URL': b.baseURL, Model: 'two' });
    for (const tab of [app, other]) {
      await tab.page.getByRole('status').getByText('two at').waitFor();
      const { headers, body } = await exchangeWith(tab, b);
      assert.deepEqual([headers.authorization, headers['x-team'], body.model], [undefined, undefined, 'two']);
    }
  });

  it('sends nothing anywhere while the key is missing, or after the endpoint was removed', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    await app.useEndpoint({ 'Base URL': a.baseURL, 'API key': 'key-a' });
    await exchangeWith(app, a, 'Private');
    await app.page.reload();
    await app.page.getByRole('dialog').getByText('Enter it again').waitFor();
    await app.page.keyboard.press('Escape');
    await app.box.fill('More');
    await app.box.press('Enter');
    for (const name of ['Send', 'Regenerate']) assert.ok(await app.button(name).isDisabled(), name);

    await app.button('Model settings').click();
    await app.button('Remove').click();
    await app.see('Pick a model');
    assert.ok(await app.button('Send').isDisabled());
    await app.button('Model settings').click();
    await app.button('Use the default model').click();
    await exchangeWith(app, app.model);
  });

  it('keeps a query, request options and the switch for tools, but no key in the query', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    await app.useEndpoint({
      'Base URL': `${a.baseURL}?api-version=2025-01-01`,
      'Request options': '{"temperature":0.2}',
    });
    await app.button('Model settings').click();
    await app.page.getByLabel('Offer tools').uncheck();
    await app.button('Use this endpoint').click();
    await app.page.getByLabel('Use the clock tool').waitFor({ state: 'detached' });
    await app.reload();
    for (const kind of ['Agent', 'Session']) {
      await app.button('New chat').click();
      await app.page.getByRole('radio', { name: kind }).check();
      const { url, body } = await exchangeWith(app, a);
      assert.deepEqual(
        [url, body.temperature, body.tools],
        ['/v1/chat/completions?api-version=2025-01-01', 0.2, undefined],
      );
    }
    await app.useEndpoint({ 'Base URL': `${a.baseURL}?key=sesame` });
    assert.match((await exchangeWith(app, a)).url, /key=sesame/);
    assert.doesNotMatch(await app.stored(), /sesame/);
  });

  for (const kind of ['Agent', 'Session']) {
    it(`gives a chat its own endpoint, listed model and system prompt: ${kind}`, async (test) => {
      const [app, a, b] = [await startApp(test), await startServer(test), await startServer(test)];
      await app.button('Model settings').click();
      await app.fill({ 'Base URL': a.baseURL, Model: 'small' });
      await app.button('List models').click();
      await app.page.getByText('The server lists 2').waitFor();
      await app.button('Use this endpoint').click();
      await app.button('Model settings').click();
      await app.page.getByLabel('Saved endpoints').selectOption('');
      await app.fill({ 'Base URL': b.baseURL, Model: 'usual' });
      await app.button('Use this endpoint').click();

      await app.page.getByRole('radio', { name: kind }).check();
      await app.button("This chat's setup").click();
      await app.page
        .getByRole('dialog')
        .getByRole('combobox')
        .selectOption({ label: `${new URL(a.baseURL).host} (small)` });
      assert.deepEqual(
        await app.page.locator('#chat-models option').evaluateAll((all) => all.map(({ value }) => value)),
        ['large', 'small'],
      );
      await app.fill({ Model: 'large', 'System prompt': 'Be a pirate.' });
      await app.button('Save').click();
      for (let round = 0; round < 2; round++) {
        const { body } = await exchangeWith(app, a);
        assert.deepEqual(
          [body.model, body.messages[0].role, body.messages[0].content.includes('Be a pirate.')],
          ['large', 'system', true],
        );
        await app.reload();
      }
      await app.button('New chat').click();
      assert.deepEqual((await exchangeWith(app, b)).body.messages, [{ role: 'user', content: 'Go' }]);
    });
  }

  it('fills in what each preset needs, and says what is wrong with a field', async (test) => {
    const app = await startApp(test);
    await app.button('Model settings').click();
    // Only the form is filled in: nothing is sent to a preset's address.
    for (const [preset, label, value] of [
      ['Ollama', 'Most tokens', '3000'],
      ['llama.cpp', 'Base URL', 'http://localhost:9931/v1'],
      ['Anthropic', 'Headers', 'anthropic-dangerous-direct-browser-access: true'],
    ]) {
      await app.page.getByLabel('Preset').selectOption(preset);
      assert.equal(await app.page.getByLabel(label).inputValue(), value);
    }
    await app.fill({ Model: 'm', 'Request options': '{temperature}' });
    await app.button('Use this endpoint').click();
    await app.page.getByRole('alert').getByText('must be a JSON object').waitFor();
  });

  it('takes over the endpoint that the first release remembered', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    await app.page.evaluate(
      (baseURL) =>
        localStorage.setItem('chatkeep-demo-endpoint', JSON.stringify({ baseURL, model: 'old', hadSecret: false })),
      a.baseURL,
    );
    await app.reload();
    assert.equal((await exchangeWith(app, a)).body.model, 'old');
  });

  it("takes the key of a chat's own endpoint without moving other chats to it", async (test) => {
    const [app, cloud] = [await startApp(test), await startServer(test)];
    await app.exchange('Private', 'Local');
    await app.button('Model settings').click();
    await app.fill({ 'Base URL': cloud.baseURL, Model: 'small', 'API key': 'key' });
    await app.button('Save only').click();
    await exchangeWith(app, app.model);
    await app.button('New chat').click();
    await app.setUp(`${new URL(cloud.baseURL).host} (small)`, { Model: 'large' });
    await exchangeWith(app, cloud);
    await app.page.reload();
    await app.see('was not stored');
    await app.useEndpoint({ 'API key': 'key' });
    assert.equal((await exchangeWith(app, cloud)).body.model, 'large');
    await app.chats.getByText('Private').click();
    await app.see('Local');
    await exchangeWith(app, app.model);
  });

  it('changes the endpoint of a chat that has its own, and of no other', async (test) => {
    const [app, a, b] = [await startApp(test), await startServer(test), await startServer(test)];
    await app.useEndpoint({ 'Base URL': a.baseURL, Model: 'small', Name: 'Cloud' });
    await app.setUp('Cloud (small)', { Model: 'large', 'System prompt': 'Be brief.' });
    await app.button('Model settings').click();
    await app.button('Use the default model').click();
    const { body } = await exchangeWith(app, app.model);
    assert.deepEqual([body.model, body.messages[0].content], ['scripted', 'Be brief.']);
    await app.useEndpoint({ 'Base URL': b.baseURL });
    await exchangeWith(app, b);
    await app.button('New chat').click();
    await exchangeWith(app, a);
  });

  it('leaves a chat with the host that it chose when the endpoint is given another', async (test) => {
    const [app, a, b] = [await startApp(test), await startServer(test), await startServer(test)];
    await app.useEndpoint({ 'Base URL': a.baseURL, Model: 'small', Name: 'Home' });
    await app.setUp('Home (small)');
    await exchangeWith(app, a, 'Private');
    await app.button('New chat').click();
    await app.useEndpoint({ 'Base URL': b.baseURL });
    await app.page.getByRole('status').getByText(new URL(b.baseURL).host).waitFor();
    await exchangeWith(app, b);
    await app.chats.getByText('Private').click();
    await app.page.getByRole('status').getByText('at Home').waitFor();
    await exchangeWith(app, a);
  });

  it("keeps a deleted chat's setup with the rescued draft, and drops the notice after Undo", async (test) => {
    const [app, cloud] = [await startApp(test), await startServer(test)];
    await app.useEndpoint({ 'Base URL': cloud.baseURL });
    await app.page.getByRole('radio', { name: 'Session' }).check();
    await app.setUp('The default model', { 'System prompt': 'Be brief.' });
    await app.exchange('Private', 'Local');
    await app.box.fill('Secret');
    const other = await app.openTab();
    await other.option('Private', 'Delete');
    await app.see('That chat was deleted');
    await other.button('Undo').click();
    await app.page.getByText('That chat was deleted').waitFor({ state: 'detached' });
    assert.ok(await app.page.getByRole('radio', { name: 'Session' }).isChecked());
    await app.box.press('Enter');
    const sent = await app.model.next();
    assert.deepEqual(
      sent.body.messages.map(({ content }) => content),
      ['Be brief.', 'Secret'],
    );
    await app.finish(sent, 'Kept');
  });

  it('names the server that a turn waits for, after another was chosen', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    const reply = await app.ask('Go');
    await app.useEndpoint({ 'Base URL': a.baseURL });
    await app.see(`Waiting for ${new URL(app.url).host} to answer`);
    await app.finish(reply, 'Here');
  });
});
