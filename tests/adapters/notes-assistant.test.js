import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { eventually } from './support/eventually.js';
import { button, rests, send, shows, texts, useExample } from './support/example.js';

async function newThread(page) {
  const before = await page.locator('nav button').count();
  await button(page, 'New thread').click();
  await eventually(() => page.locator('nav button').count(), before + 1);
  await texts(page, 'nav [aria-current=true]', 'Untitled');
}

const pressed = (page, name) => eventually(() => button(page, name).getAttribute('aria-pressed'), 'true');

describe('the notes assistant', () => {
  const example = useExample('react');

  async function open(test) {
    const opened = await example.open(test);
    await newThread(opened.page);
    return opened;
  }

  it("keeps a thread's model, prompt and pin, and a reply's sources, cost and vote", async (test) => {
    const { page, server } = await open(test);
    await page.getByLabel('Prompt').fill('Be brief');
    await page.getByLabel('Prompt').blur();
    await page.getByLabel('Model').selectOption('gpt-5-mini');
    await button(page, 'Pin').click();
    await pressed(page, 'Pin');
    await send(page, 'When is the ferry?');
    await button(page, 'Good').click();
    await pressed(page, 'Good');
    const [{ model, messages }] = server.requests;
    assert.deepEqual([model, messages[0].content], ['gpt-5-mini', 'Be brief']);
    assert.match(messages[1].content, /07:40[^]*When is the ferry/);

    await newThread(page);
    await send(page, 'Hello');
    await shows(page, 'Hello', 'You said: Hello');
    assert.equal(server.requests[1].model, 'llama3.2');

    await page.reload();
    await texts(page, 'nav button', 'New thread', '📌 When is the ferry?', 'Hello');
    await button(page, '📌 When is the ferry?').click();
    await texts(page, 'article cite', 'Ferry');
    await texts(page, 'small', 'gpt-5-mini, $0.0020');
    await pressed(page, 'Good');
    assert.equal(
      await page.locator('article > p').first().textContent(),
      'When is the ferry?',
      'the context is not stored',
    );
  });

  it("keeps a tool's card and a pending question through a reload", async (test) => {
    const { page } = await open(test);
    await send(page, 'Call checklist {"items":["Towel","Torch"]}');
    await page.getByText('The tool said: The user sees the 2 items.').waitFor();
    await send(page, 'Call ask_user {"question":"Which day?","choices":["Friday","Sunday"]}');
    await texts(page, 'legend', 'Which day?');
    await page.reload();
    await texts(page, 'li', 'Towel', 'Torch');
    await button(page, 'Sunday').click();
    await page.getByText('The tool said: Sunday').waitFor();
    await texts(page, 'legend');
  });

  it('sends a PDF as a file, and refuses an archive when it is picked', async (test) => {
    const { page, server } = await open(test);
    const pdf = Buffer.from('%PDF-1.7\n\0\xff', 'latin1');
    await page
      .getByLabel('Attach')
      .setInputFiles({ name: 'photos.zip', mimeType: 'application/zip', buffer: Buffer.from('PK\x03\x04\0') });
    assert.match(await page.getByRole('alert').textContent(), /photos.zip is not/);
    await page.getByLabel('Attach').setInputFiles({ name: 'tickets.pdf', mimeType: 'application/pdf', buffer: pdf });
    await texts(page, 'form cite', 'tickets.pdf');
    await send(page, 'Read');
    await shows(page, 'Read', 'You said: Read');
    assert.deepEqual(server.requests[0].messages[1].content[1], {
      type: 'file',
      file: { filename: 'tickets.pdf', file_data: `data:application/pdf;base64,${pdf.toString('base64')}` },
    });
  });

  it('continues a reply that was cut, and erases a message', async (test) => {
    const { page } = await open(test);
    await send(page, 'Cut it');
    await button(page, 'Continue').waitFor();
    await page.reload();
    await button(page, 'Continue').click();
    await shows(page, 'Cut it', 'The first half and the second');
    await rests(page);
    await button(page, 'Erase').first().click();
    await shows(page, 'The first half and the second');
    await page.reload();
    await shows(page, 'The first half and the second');
    assert.doesNotMatch(await page.locator('nav').textContent(), /Cut it/);
  });

  it('comes back to a reply under way, and can stop it', async (test) => {
    const { page } = await open(test);
    await send(page, 'Hold on');
    await shows(page, 'Hold on', 'You said:');
    await newThread(page);
    // Longer than an idle service is kept.
    await page.waitForTimeout(1500);
    await button(page, 'Hold on').click();
    await shows(page, 'Hold on', 'You said:');
    await send(page, 'Next');
    await shows(page, 'Hold on', 'You said:', 'Next');
    await button(page, 'Stop').click();
    await shows(page, 'Hold on', 'You said:', 'Next', 'You said: Next');
  });
});
