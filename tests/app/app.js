import assert from 'node:assert/strict';
import { appRoutes } from '../../scripts/app-routes.js';
import { serve } from '../../scripts/static-server.js';
import { useChromium } from '../support/chromium.js';
import { scriptedModel } from './scripted-model.js';

/** Ends a test that waits for a request which never comes. */
export const LIMIT = { timeout: 20 * 60_000 };

export const PNG = Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==', 'base64');

/** What a user does and sees in one tab. */
function tabOf(page, model) {
  // Only to end a hang, however busy the machine is.
  page.setDefaultTimeout(120_000);
  const tab = {
    page,
    log: page.getByRole('log'),
    box: page.getByRole('textbox', { name: 'Message', exact: true }),
    chats: page.getByRole('list', { name: 'Chats', exact: true }),
    button: (name) => page.getByRole('button', { name, exact: true }),
    see: (text) => page.getByRole('main').getByText(text).and(page.locator(':not(#spoken, h1)')).first().waitFor(),
    idle: () => page.locator('#send:enabled').waitFor(),
    texts: async () => (await tab.log.locator('.content').allTextContents()).map((text) => text.trim()),

    /** Resolves the request, unanswered. */
    async ask(question) {
      await tab.idle();
      await tab.box.fill(question);
      await tab.box.press('Enter');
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
      await chooser.setFiles(files.map(({ name, content }) => ({ name, mimeType: 'application/octet-stream', buffer: Buffer.from(content) })));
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

    async option(title, button) {
      await tab.button(`Options for ${title}`).first().click();
      await tab.button(button).click();
    },
  };
  return tab;
}

/** For the enclosing `describe`. Each app that it starts is a new origin, with an empty store and a model of its own. */
export function useApp() {
  const { openPage } = useChromium();
  return async function startApp(test, routes = {}) {
    const model = scriptedModel();
    const offered = () => ({ state: 'ready', baseURL: `${site.url}/v1`, model: 'scripted', small: false });
    const site = await serve({ routes: { ...appRoutes(offered), '/v1': model.handle, ...routes } });
    test.after(async () => {
      await site.close();
      assert.equal(model.unanswered(), 0, 'the app made a request that the test did not expect');
    });
    const openTab = async (url = site.url) => tabOf(await openPage(test, url), model);
    const tab = await openTab();
    await tab.idle();
    return { ...tab, model, openTab, url: site.url };
  };
}
