import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { eventually } from './support/eventually.js';
import { button, rests, send, shows, texts, useExample } from './support/example.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const lists = (page, ...titles) => texts(page, 'nav div > button:first-child', ...titles);
const branches = (page, ...labels) => texts(page, 'output', ...labels);
const notes = (page) => page.evaluate(() => localStorage.getItem('notes'));

describe('the assistant-ui example', () => {
  const { open, openPage } = useExample('assistant-ui');

  it('sends, approves after a reload, edits and switches branch', async (test) => {
    const { page, server } = await open(test);
    await send(page, 'Hello');
    await shows(page, 'Hello', 'You said: Hello');
    await send(page, 'Note: milk');
    await button(page, 'Approve').waitFor();

    await page.reload();
    await button(page, 'Approve').waitFor();
    assert.equal(await notes(page), null);
    await button(page, 'Approve').click();
    const first = ['Hello', 'You said: Hello', 'Note: milk', 'save_note {"text":"milk"} Saved', 'The tool said: Saved'];
    await shows(page, ...first);
    await rests(page);

    await button(page, 'Edit').last().click();
    await page.getByLabel('Edited message').fill('Never mind');
    await button(page, 'Save').click();
    const second = ['Hello', 'You said: Hello', 'Never mind', 'You said: Never mind'];
    await shows(page, ...second);
    await branches(page, '2 / 2');
    assert.deepEqual(
      server.requests.at(-1).messages.map(({ content }) => content),
      second.slice(0, 3),
    );

    await button(page, 'Previous branch').click();
    await shows(page, ...first);
    await page.reload();
    await shows(page, ...first);
    await branches(page, '1 / 2');
    await button(page, 'Next branch').click();
    await shows(page, ...second);

    assert.equal(await notes(page), 'milk\n');
    assert.equal(server.requests.length, 4);
  });

  it('tells the model of a denial, and does not run the tool', async (test) => {
    const { page, server } = await open(test);
    await send(page, 'Note: eggs');
    await button(page, 'Deny').click();
    await page.getByText('The tool said:').waitFor();
    assert.match(server.requests.at(-1).messages.at(-1).content, /denied|declined/i);
    assert.equal(await notes(page), null);
  });

  it('keeps a cancelled reply, and retries it as another branch', async (test) => {
    const { page, server } = await open(test);
    await send(page, 'Hold on');
    await shows(page, 'Hold on', 'You said: ●');
    await button(page, 'Stop').click();
    await rests(page);
    await shows(page, 'Hold on', 'You said:');
    await branches(page);
    await page.reload();
    await shows(page, 'Hold on', 'You said:');

    await button(page, 'Retry').click();
    await eventually(() => server.requests.length, 2);
    server.release();
    await shows(page, 'Hold on', 'You said: Hold on');
    await branches(page, '2 / 2');
    await button(page, 'Previous branch').click();
    await shows(page, 'Hold on', 'You said:');
  });

  it('shows a failure, and sends the same question again', async (test) => {
    const { page } = await open(test);
    await send(page, 'Fail once');
    assert.match(await page.getByRole('alert').textContent(), /The model is asleep/);
    await button(page, 'Retry').click();
    await shows(page, 'Fail once', 'You said: Fail once');
    assert.equal(await page.getByRole('alert').count(), 0);
    await branches(page);
  });

  it('keeps threads apart, returns to a reply under way, and deletes one in mid-reply', async (test) => {
    const { page, server } = await open(test);
    await send(page, 'Hold the line');
    await shows(page, 'Hold the line', 'You said: ●');
    await button(page, 'New chat').click();
    await shows(page);
    await send(page, 'Second');
    await shows(page, 'Second', 'You said: Second');
    assert.equal(server.requests[1].messages.length, 1);
    await lists(page, 'Second', 'Hold the line');

    await button(page, 'Hold the line').click();
    await shows(page, 'Hold the line', 'You said: ●');
    await button(page, 'Stop').click();
    await rests(page);

    await send(page, 'Hold again');
    await eventually(() => server.requests.length, 3);
    await page.locator('nav [data-active]').getByText('Delete').click();
    await lists(page, 'Second');
    await shows(page);
    await page.reload();
    await shows(page, 'Second', 'You said: Second');
  });

  it('sends attachments, and shows them after a reload', async (test) => {
    const { page, server } = await open(test);
    const [chooser] = await Promise.all([page.waitForEvent('filechooser'), button(page, 'Attach').click()]);
    await chooser.setFiles([
      { name: 'dot.png', mimeType: 'image/png', buffer: Buffer.from(PIXEL, 'base64') },
      { name: 'tides.txt', mimeType: 'text/plain', buffer: Buffer.from('High water at nine') },
    ]);
    await page.getByText('tides.txt').waitFor();
    await send(page, 'Look');
    await page.getByText(/You said: .*Look/s).waitFor();
    await rests(page);
    const { content } = server.requests[0].messages[0];
    assert.equal(content.find(({ type }) => type === 'image_url').image_url.url, `data:image/png;base64,${PIXEL}`);
    assert.match(JSON.stringify(content), /High water at nine/);

    await page.reload();
    await eventually(() => page.getByAltText('dot.png').evaluate((image) => image.naturalWidth), 1);
    assert.deepEqual(await page.locator('cite').allTextContents(), ['tides.txt']);
  });

  it('keeps feedback and an archived thread through a reload', async (test) => {
    const { page } = await open(test);
    await send(page, 'Kept');
    await shows(page, 'Kept', 'You said: Kept');
    await rests(page);
    await button(page, 'Good').click();
    await button(page, 'New chat').click();
    await shows(page);
    await send(page, 'Archived');
    await lists(page, 'Archived', 'Kept');
    await rests(page);
    await button(page, 'Archive').first().click();
    await lists(page, 'Kept');
    await page.reload();
    await shows(page, 'Kept', 'You said: Kept');
    await lists(page, 'Kept');
    assert.equal(await button(page, 'Good').getAttribute('data-submitted'), 'true');
  });

  it('follows another tab, and runs a tool once when both approve', async (test) => {
    const { page, url } = await open(test);
    await send(page, 'Hello');
    await lists(page, 'Hello');
    const other = await openPage(test, url);
    await shows(other, 'Hello', 'You said: Hello');
    await send(page, 'Note: tea');
    const buttons = await Promise.all([page, other].map((tab) => button(tab, 'Approve').elementHandle()));
    await Promise.all(buttons.map((handle) => handle.evaluate((element) => element.click())));
    for (const tab of [page, other]) {
      await shows(
        tab,
        'Hello',
        'You said: Hello',
        'Note: tea',
        'save_note {"text":"tea"} Saved',
        'The tool said: Saved',
      );
      assert.equal(await notes(tab), 'tea\n');
      assert.equal(await tab.getByRole('alert').count(), 0);
    }
  });
});
