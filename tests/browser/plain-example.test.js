import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { inProject } from '../../scripts/paths.js';
import { serve } from '../../scripts/static-server.js';
import { useChromium } from '../support/chromium.js';

describe('the plain example', () => {
  const { openPage } = useChromium();

  it('holds a turn, and shows it after a reload', async (test) => {
    const site = await serve({ routes: { '/dist': inProject('dist'), '/examples': inProject('examples') } });
    test.after(site.close);
    const page = await openPage(test, `${site.url}/examples/plain/`);
    const chunk = { choices: [{ delta: { content: '<b>Low</b>' }, finish_reason: 'stop' }] };
    await page.route('**/v1/chat/completions', (route) =>
      route.fulfill({ contentType: 'text/event-stream', body: `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n` }),
    );

    await page.getByLabel('Message').fill('Tide?');
    await page.getByRole('button').click();
    await page.getByText('Low').waitFor();
    await page.getByText('idle').waitFor();
    await page.reload();

    await page.getByText('idle').waitFor();
    assert.deepEqual(await page.getByRole('listitem').allTextContents(), ['Tide?', '<b>Low</b>']);
  });
});
