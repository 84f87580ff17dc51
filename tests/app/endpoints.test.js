import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { serve } from '../../scripts/static-server.js';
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
    await app.page.getByText('1 chat will need another model').waitFor();
    await app.button('Remove it').click();
    await app.see('Pick a model');
    assert.ok(await app.button('Send').isDisabled());
    await app.button('Model settings').click();
    await app.button('Use the built-in model').click();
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
    await app.button('Use the built-in model').click();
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
    await app.setUp('The built-in model', { 'System prompt': 'Be brief.' });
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

  it('changes the model, the tools and the options of one chat alone, either way round', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    async function assertSettings(title, expected) {
      await app.chats.getByText(title).click();
      await app.page.getByRole('heading', { name: title }).waitFor();
      const { body } = await exchangeWith(app, a);
      assert.deepEqual([body.model, body.temperature, 'tools' in body], expected, title);
    }
    await app.useEndpoint({ 'Base URL': a.baseURL, Model: 'small', Name: 'E' });
    await exchangeWith(app, a, 'Follows');
    for (const title of ['Untouched', 'Own']) {
      await app.button('New chat').click();
      await app.setUp('E (small)');
      await exchangeWith(app, a, title);
    }
    await app.button('Model settings').click();
    await app.page.getByLabel('Offer tools').uncheck();
    await app.button('Close').click();
    await app.useEndpoint({ Model: 'large', 'Request options': '{"temperature":1}' });
    await assertSettings('Follows', ['small', undefined, true]);
    await app.useEndpoint({ Model: 'medium', 'Request options': '{"temperature":0}' });
    await assertSettings('Follows', ['medium', 0, true]);
    await assertSettings('Own', ['large', 1, false]);
    await assertSettings('Untouched', ['small', undefined, true]);
    await app.useEndpoint({ Model: 'tiny' });
    await app.setUp('E (medium)');
    await assertSettings('Untouched', ['medium', undefined, true]);
  });

  it('takes over the endpoints of the second release, and leaves each chat with its model', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    await app.exchange('Old', 'Yes');
    await app.page.evaluate(async (baseURL) => {
      const { storage, library } = await import('./store.js');
      const [{ name }] = await library.list();
      const endpoint = { id: 'first', name: 'Home', baseURL, model: 'old', headers: {}, request: { temperature: 1 } };
      await storage.set('settings', 'endpoints.json', { endpoints: [endpoint], chosen: 'first' });
      await library.update(name, { metadata: { endpoint: 'first' } });
      await storage.set('drafts', 'begun.jsonl.json', { question: { text: 'Unanswered', files: [], sentAt: 1 } });
    }, a.baseURL);
    await app.reload();
    await app.page.getByRole('list', { name: 'Drafts' }).getByText('Unanswered').click();
    await app.page.getByRole('status').getByText('old at Home').waitFor();
    await app.useEndpoint({ Model: 'new' });
    await app.button('Retry').click();
    await app.finish(await a.next(), 'Answered');
    await app.chats.getByText('Old').click();
    await app.see('Yes');
    const { body } = await exchangeWith(app, a);
    assert.deepEqual([body.model, body.temperature], ['old', 1]);
  });

  it('follows no redirect with a key, for a chat or for the list of models', async (test) => {
    const [app, target] = [await startApp(test), await startServer(test)];
    const heard = [];
    const redirect = (request, response) => {
      const allowed = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
      heard.push(request.method);
      response
        .writeHead(request.method === 'OPTIONS' ? 204 : 307, {
          ...allowed,
          location: `${target.baseURL}/chat/completions`,
        })
        .end();
    };
    const { url, close } = await serve({ routes: { '/': redirect } });
    test.after(close);
    await app.button('Model settings').click();
    await app.page.getByText('More options').click();
    await app.fill({ 'Base URL': `${url}/v1`, Headers: 'api-key: secret' });
    await app.button('List models').click();
    assert.match(await app.alertInView(), /could not be reached/);
    await app.button('Use this endpoint').click();
    await app.page.getByRole('dialog').waitFor({ state: 'detached' });
    await app.enter('Private');
    await app.see('your key and your chat were not sent there');
    assert.deepEqual(
      heard.filter((method) => method !== 'OPTIONS'),
      ['GET', 'POST'],
    );
  });

  it("lists models as Anthropic wants, and names the host that replaced a preset's", async (test) => {
    const app = await startApp(test);
    const list = ({ method, url, headers }, response) => {
      const isRight =
        headers['x-api-key'] === 'key' && headers['anthropic-version'] === '2023-06-01' && !headers.authorization;
      const count = Math.min(Number(new URLSearchParams(url.split('?')[1]).get('limit') ?? 20), 25);
      response
        .writeHead(isRight || method === 'OPTIONS' ? 200 : 400, {
          'access-control-allow-origin': '*',
          'access-control-allow-headers': '*',
        })
        .end(JSON.stringify({ data: Array.from({ length: count }, (_, at) => ({ id: `m${at}` })) }));
    };
    const { url, close } = await serve({ routes: { '/v1/models': list } });
    test.after(close);
    await app.button('Model settings').click();
    await app.page.getByLabel('Preset').selectOption('Anthropic');
    const headers = await app.page.getByLabel('Headers').inputValue();
    await app.fill({ 'Base URL': `${url}/v1`, 'API key': 'key', Headers: headers, Model: 'm1' });
    await app.button('List models').click();
    await app.page.getByText('The server lists 25').waitFor();
    await app.button('Use this endpoint').click();
    await app.page
      .getByRole('status')
      .getByText(`m1 at ${new URL(url).host}`)
      .waitFor();
  });

  it('gives a second tab the key of the first, which it cannot wipe by saving', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    await app.useEndpoint({ 'Base URL': a.baseURL, 'API key': 'key-a' });
    const other = await app.openTab();
    await other.idle();
    assert.equal(await other.page.getByRole('dialog').count(), 0);
    await other.useEndpoint({ Model: 'large' });
    for (const tab of [other, app]) assert.equal((await exchangeWith(tab, a)).headers.authorization, 'Bearer key-a');
  });

  it('leaves the endpoint that another tab gave the chat while its setup was open here', async (test) => {
    const [app, a] = [await startApp(test), await startServer(test)];
    await app.exchange('Shared', 'Yes');
    await app.button("This chat's setup").click();
    const other = await app.openTab(app.page.url());
    await other.button('Model settings').click();
    await other.fill({ 'Base URL': a.baseURL, Model: 'small' });
    await other.button('Save only').click();
    await other.setUp(`${new URL(a.baseURL).host} (small)`);
    await app.page.locator('#model-status', { hasText: 'small at' }).waitFor();
    await app.fill({ 'System prompt': 'Be brief.' });
    await app.button('Save').click();
    assert.equal((await exchangeWith(app, a)).body.messages[0].content, 'Be brief.');
  });
});
