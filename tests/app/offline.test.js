import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, useApp } from './app.js';

describe('the installed app', LIMIT, () => {
  const startApp = useApp();

  it('can be installed, and opens, searches and typesets with its server gone', async (test) => {
    const app = await startApp(test, {});
    await app.transfer(
      'drop',
      'nav',
      'chat.json',
      JSON.stringify([
        { role: 'user', content: 'Tides?' },
        { role: 'assistant', content: 'The heron says $x^2$' },
      ]),
    );
    await app.see('Imported 1 chat');
    await app.page.evaluate(() => navigator.serviceWorker.ready);
    const browser = await app.page.context().newCDPSession(app.page);
    assert.deepEqual((await browser.send('Page.getInstallabilityErrors')).installabilityErrors, []);
    await browser.send('Network.clearBrowserCache');
    await app.stopServer();

    const tab = await app.openTab();
    await tab.page.getByRole('status').getByText('Offline').waitFor();
    await tab.page.getByRole('searchbox').fill('heron');
    await tab.page.getByRole('link', { name: 'heron' }).click();
    await tab.log.locator('math').waitFor();
  });
});
