import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { startModel } from '../../scripts/model/server.js';
import { serve } from '../../scripts/static-server.js';
import { useChromium } from '../support/chromium.js';
import { startDemo } from './demo-server.js';

const button = (page, name) => page.getByRole('button', { name, exact: true });
const rowsOf = async (page) =>
  (await page.getByRole('log').locator('.content').allTextContents()).map((text) => text.trim());
const untilIdle = (page) => page.locator('main:not(:has(#stop)) #send:enabled').waitFor({ timeout: 0 });

async function ask(page, question) {
  await page.getByRole('textbox', { name: 'Message' }).fill(question);
  await button(page, 'Send').click();
}

async function clickExample(page, question) {
  await untilIdle(page);
  await button(page, question).click();
  await untilIdle(page);
}

/** Playwright's own waits are off where the model's speed decides, so this is what ends a hang. */
const LIMIT = { timeout: 20 * 60_000 };

describe('the demo with its small model', LIMIT, () => {
  const { openPage } = useChromium();
  let demo;

  before(async () => {
    demo = await startDemo();
    while ((await demo.offeredModel()).state === 'loading') await sleep(200);
    const { state, reason } = await demo.offeredModel();
    assert.equal(state, 'ready', reason);
  });
  after(() => demo?.interrupt());

  async function openNewChat(test, kind = 'Session') {
    const page = await openPage(test, demo.url);
    await untilIdle(page);
    await page.getByRole('radio', { name: kind }).check();
    return page;
  }

  it('says that the model is loading, and sends nothing until it is ready', async (test) => {
    const page = await openPage(test, 'about:blank');
    await page.route('**/model.json', (route) =>
      route.fulfill({ json: { state: 'loading', step: 'Getting SmolLM2' } }),
    );
    await page.goto(demo.url);
    await page.getByRole('status').getByText('Loading a small model. Getting SmolLM2').waitFor();
    assert.ok(await button(page, 'Send').isDisabled());

    await page.unroute('**/model.json');
    await untilIdle(page);
  });

  for (const kind of ['Session', 'Agent']) {
    it(`runs both examples, restores them on reload, and starts a new chat empty: ${kind}`, async (test) => {
      const page = await openNewChat(test, kind);
      await clickExample(page, 'What is the capital of France?');
      await clickExample(page, 'What time is it in Tokyo?');

      const rows = await rowsOf(page);
      assert.match(rows[1], /Paris/);
      const [toolResult, answer] = rows.slice(-2);
      assert.match(toolResult, /^\d\d:\d\d in Tokyo$/);
      assert.ok(answer.includes(toolResult.slice(0, 5)), `"${answer}" gives the tool's time`);

      await page.reload();
      await untilIdle(page);
      assert.deepEqual(await rowsOf(page), rows);

      await button(page, 'New chat').click();
      await page.reload();
      await untilIdle(page);
      assert.deepEqual(await rowsOf(page), []);
    });
  }

  it('stops in mid-answer, keeps nothing of that turn, and goes on', async (test) => {
    const question = 'Write a long story about a lighthouse keeper.';
    const page = await openNewChat(test);
    // Clicked from inside the page on the first words, so that a fast model cannot finish first.
    await page.evaluate(() => {
      const turn = document.querySelector('[role=log]');
      const watcher = new MutationObserver(() => {
        if (!turn.querySelector('#draft .content')?.textContent) return;
        watcher.disconnect();
        document.querySelector('#stop').click();
      });
      watcher.observe(turn, { childList: true, subtree: true });
    });
    await ask(page, question);
    await untilIdle(page);
    assert.deepEqual(await rowsOf(page), []);
    assert.equal(await page.getByRole('textbox', { name: 'Message' }).inputValue(), question);

    await ask(page, 'What is the capital of France?');
    await untilIdle(page);
    assert.match((await rowsOf(page))[1], /Paris/);
  });

  it('shows markup as text', async (test) => {
    const question = 'Is <b>this</b> bold? Say yes or no.';
    const page = await openNewChat(test);
    await ask(page, question);
    await untilIdle(page);
    assert.equal((await rowsOf(page))[0], question);
  });

  it('ends the model server when it is interrupted', async () => {
    const { baseURL } = await demo.offeredModel();
    const answers = () =>
      fetch(`${baseURL}/models`).then(
        ({ ok }) => ok,
        () => false,
      );
    assert.ok(await answers());
    await demo.interrupt();
    while (await answers()) await sleep(100);
  });
});

describe('the demo without its small model', LIMIT, () => {
  const { openPage } = useChromium();
  let model;

  before(async () => (model = await startModel()));
  after(() => model?.stop());

  it('says why the model cannot be had, and chats with the endpoint that it is given', async (test) => {
    const empty = await mkdtemp(join(tmpdir(), 'chatkeep-empty-'));
    test.after(() => rm(empty, { recursive: true }));
    const demo = await startDemo({ CHATKEEP_CACHE: empty, PATH: empty });
    test.after(() => demo.interrupt());

    const page = await openPage(test, demo.url);
    assert.match(await page.locator('#model-failure:visible').textContent(), /llama\.cpp[^]*Install micromamba/);
    assert.ok(await page.locator('#send').isDisabled());

    const key = 'key-that-must-not-be-stored';
    await page.getByLabel('Base URL').fill(model.baseURL);
    await page.getByLabel('Model', { exact: true }).fill(model.model);
    await page.getByLabel('API key').fill(key);
    await button(page, 'Use this endpoint').click();
    // Uncoached, the small model may ramble to the end of its context.
    await page.route('**/chat/completions', (route) =>
      route.continue({
        postData: { ...route.request().postDataJSON(), tools: undefined, temperature: 0, max_tokens: 20 },
      }),
    );
    const sent = page.waitForRequest('**/chat/completions');
    await clickExample(page, 'What is the capital of France?');

    assert.equal((await sent).headers().authorization, `Bearer ${key}`);
    assert.match((await rowsOf(page))[1], /Paris/);
    const stored = await page.evaluate(async () => {
      const texts = [JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])];
      const handles = [await navigator.storage.getDirectory()];
      for (const handle of handles) {
        if (handle.kind === 'file') texts.push(await (await handle.getFile()).text());
        else for await (const child of handle.values()) handles.push(child);
      }
      return texts.join('\n');
    });
    assert.match(stored, /Paris/);
    assert.ok(!stored.includes(key));

    await page.reload();
    assert.equal(await page.getByLabel('Base URL').inputValue(), model.baseURL);
    assert.equal(await page.getByLabel('API key').inputValue(), '');

    // Only the form is filled in: nothing is sent to a preset's address.
    await page.getByLabel('API key').fill(key);
    await page.getByLabel('Preset').selectOption('LM Studio');
    assert.equal(await page.getByLabel('Base URL').inputValue(), 'http://localhost:1234/v1');
    assert.equal(await page.getByLabel('API key').inputValue(), '');
    assert.match(await page.locator('#cors-hint').textContent(), /--cors/);
  });

  it('offers a configured endpoint instead of starting a model', async (test) => {
    const demo = await startDemo({ CHATKEEP_ENDPOINT: model.baseURL, CHATKEEP_MODEL: model.model });
    test.after(() => demo.interrupt());
    const page = await openPage(test, demo.url);
    await untilIdle(page);
    assert.equal(await page.getByRole('status').textContent(), `${model.model} at ${model.baseURL}`);
  });

  it('refuses a chosen port that is busy', async (test) => {
    const squatter = await serve({ routes: {} });
    test.after(() => squatter.close());
    await assert.rejects(startDemo({ PORT: new URL(squatter.url).port }), /Port \d+ is busy/);
  });
});
