import assert from 'node:assert/strict';
import { appRoutes } from '../../scripts/app-routes.js';
import { serve } from '../../scripts/static-server.js';
import { useChromium } from '../support/chromium.js';
import { PATIENCE_MS, scriptedModel } from './scripted-model.js';

/** Ends a test that waits for a request which never comes. */
export const LIMIT = { timeout: 20 * 60_000 };

export const PASSPHRASE = 'open sesame';

export const CLOCK = '{"message":"Looking","city":"Mumbai","timeZone":"Asia/Kolkata"}';

export const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  'base64',
);

/** What a user does and sees in one tab. */
export function tabOf(page, model) {
  page.setDefaultTimeout(PATIENCE_MS);
  const tab = {
    page,
    log: page.getByRole('log'),
    box: page.getByRole('textbox', { name: 'Message', exact: true }),
    chats: page.getByRole('list', { name: 'Chats', exact: true }),
    button: (name) => page.getByRole('button', { name, exact: true }),
    see: (text) => page.getByRole('main').getByText(text).and(page.locator(':not(#spoken, h1)')).first().waitFor(),
    idle: () => page.locator('main:not(:has(#stop, #elsewhere)) #send:enabled').waitFor(),
    texts: async () => (await tab.log.locator('.content').allTextContents()).map((text) => text.trim()),

    /** Resolves the request, unanswered. */
    async ask(question) {
      await tab.idle();
      await tab.enter(question);
      return model.next();
    },

    async finish(reply, answer) {
      reply.say(answer).end();
      await tab.idle();
    },

    async exchange(question, answer) {
      const reply = await tab.ask(question);
      await tab.finish(reply, answer);
      return reply;
    },

    async reload() {
      await page.reload();
      await tab.idle();
    },

    async pick(button, files) {
      const [chooser] = await Promise.all([page.waitForEvent('filechooser'), tab.button(button).click()]);
      await chooser.setFiles(
        files.map(({ name, content }) => ({
          name,
          mimeType: 'application/octet-stream',
          buffer: Buffer.from(content),
        })),
      );
    },

    /** `type` is `drop` or `paste`. */
    transfer: (type, selector, name, content) =>
      page.locator(selector).evaluate(
        (target, [type, name, content]) => {
          const data = new DataTransfer();
          data.items.add(new File([content], name));
          const init = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
          target.dispatchEvent(type === 'drop' ? new DragEvent(type, init) : new ClipboardEvent(type, init));
        },
        [type, name, content],
      ),

    /** A narrow touch screen. */
    async asPhone(width = 375) {
      await page.setViewportSize({ width, height: 700 });
      await (await page.context().newCDPSession(page)).send('Emulation.setTouchEmulationEnabled', { enabled: true });
    },

    async fill(fields) {
      for (const [label, value] of Object.entries(fields))
        await page
          .getByRole('dialog')
          .getByLabel(label, { exact: label === 'Model' })
          .fill(value);
    },

    /** Saves the endpoint in use, or a first one, with these fields. */
    async useEndpoint(fields) {
      await tab.button('Model settings').click();
      await page.locator('dialog details').evaluate((details) => (details.open = true));
      await tab.fill(fields);
      await tab.button('Use this endpoint').click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    },

    /** Gives this chat its own endpoint, by its label. */
    async setUp(label, fields = {}) {
      await tab.button("This chat's setup").click();
      await page.getByRole('dialog').getByRole('combobox').first().selectOption({ label });
      await tab.fill(fields);
      await tab.button('Save').click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    },

    /** Imports these messages, and opens their chat. */
    async openChat(messages, title = 'Imported') {
      await tab.transfer('drop', 'nav', 'chat.json', JSON.stringify({ title, messages }));
      await tab.button('Dismiss the import report').click();
      await tab.chats.getByText(title).click();
      await tab.log.locator('article').first().waitFor();
    },

    /** Clicks twice in one place, with the page's answer to the first click in between. */
    async doubleClick(button, between) {
      await button.hover();
      for (const clickCount of [1, 2]) {
        await page.mouse.down({ clickCount });
        await page.mouse.up({ clickCount });
        if (clickCount === 1) await between();
      }
    },

    /** Everything that the origin has stored, as text. */
    stored: () =>
      page.evaluate(async () => {
        const texts = [JSON.stringify([localStorage, sessionStorage, document.cookie, location.href, document.title])];
        const handles = [await navigator.storage.getDirectory()];
        for (const handle of handles) {
          if (handle.kind === 'file')
            texts.push(
              await handle
                .getFile()
                .then((file) => file.text())
                .catch(() => ''),
            );
          else for await (const child of handle.values()) handles.push(child);
        }
        return texts.join('\n');
      }),

    draftsSaved: () => page.evaluate(async () => (await import('./drafts.js')).drafts.save()),

    /** Types and sends, whatever the chat is doing. */
    async enter(text) {
      await page.getByRole('dialog').waitFor({ state: 'detached' });
      await tab.box.fill(text);
      await tab.box.press('Control+Enter');
    },

    /** Resolves once the open chat's file holds `text`. */
    untilStored: (text) =>
      page.evaluate(async (text) => {
        const { storage } = await import('./store.js');
        const name = new URLSearchParams(location.hash.slice(1)).get('chat');
        await new Promise((resolve) => {
          const check = async () => (await (await storage.readFile('chats', name)).text()).includes(text) && resolve();
          storage.subscribeChanges(check);
          check();
        });
      }, text),

    /** Resolves once an agent's file says that the queued message with this text is to have a turn of its own. */
    async untilQueued(text) {
      await tab.untilStored(text);
      const id = await page.evaluate(async (text) => {
        const { navigation } = await import('./navigation.js');
        return navigation.chat.snapshot.queued.find(({ content }) => content === text).id;
      }, text);
      await tab.untilStored(`"message":"${id}"`);
    },

    /** Erases the message that has this text. */
    async erase(text) {
      await tab.log.locator('article', { hasText: text }).getByLabel('Erase message').click();
      await tab.button('Erase for good').click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    },

    async setLock(passphrase = PASSPHRASE) {
      await tab.button('Set a lock').click();
      await tab.fill({ 'New passphrase': passphrase, 'The same again': passphrase });
      await tab.button('Encrypt and lock').click();
      await tab.button('Unlock').waitFor();
    },

    async unlock(passphrase = PASSPHRASE) {
      await page.getByRole('main').getByLabel('Passphrase').fill(passphrase);
      await tab.button('Unlock').click();
    },

    /** Resolves the text of the open dialog's alert, and checks that nothing covers it. */
    async alertInView() {
      const alert = page.locator('dialog .form-end [role=alert]');
      const isInView = await alert.evaluate((element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return [4, height - 4].every((down) => element.contains(document.elementFromPoint(x + width / 2, y + down)));
      });
      assert.ok(isInView, 'the error is covered, or off the screen');
      return alert.textContent();
    },

    async option(title, button) {
      await tab.button(`Options for ${title}`).first().click();
      await tab.button(button).click();
    },
  };
  return tab;
}

/** Another server with a model, on an origin of its own. */
export async function startServer(test) {
  const model = scriptedModel();
  const { url, close } = await serve({ routes: { '/v1': model.handle } });
  test.after(async () => {
    await close();
    assert.equal(model.unanswered(), 0, 'the app made a request that the test did not expect');
  });
  return { ...model, baseURL: `${url}/v1` };
}

/** Each test has a new origin, and copying the whole app for each would take longer than the test. */
export const WITHOUT_OFFLINE_COPY = {
  '/service-worker.js': (_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(),
};

/** For the enclosing `describe`. Each app that it starts is a new origin, with an empty store and a model of its own. */
export function useApp() {
  const { openPage } = useChromium();
  return async function startApp(test, routes = WITHOUT_OFFLINE_COPY) {
    const model = scriptedModel();
    const offered = () => ({ state: 'ready', baseURL: `${site.url}/v1`, model: 'scripted', small: false });
    const site = await serve({ routes: { ...appRoutes(offered), '/v1': model.handle, ...routes } });
    let isServing = true;
    test.after(async () => {
      if (isServing) await site.close();
      assert.equal(model.unanswered(), 0, 'the app made a request that the test did not expect');
    });
    const openTab = async (url = site.url) => tabOf(await openPage(test, url), model);
    const tab = await openTab();
    await tab.idle();
    return { ...tab, model, openTab, url: site.url, stopServer: () => ((isServing = false), site.close()) };
  };
}

/** Gives a function that starts the app on a new chat of this kind. */
export const withKind = (startApp, kind) => async (test) => {
  const app = await startApp(test);
  await app.page.getByRole('radio', { name: kind }).check();
  return app;
};
