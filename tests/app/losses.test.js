import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { LIMIT, PNG, useApp } from './app.js';

describe('what is typed, picked and clicked in the app', LIMIT, () => {
  const startApp = useApp();

  it('does nothing with the second click of a double one', async (test) => {
    const app = await startApp(test);
    let reply;
    await app.box.fill('Where am I?');
    await app.doubleClick(app.button('Send'), async () => (reply = await app.model.next()));
    reply.call('get_locale', '{"reason":"First"}').end();
    await app.page.locator('button:enabled', { hasText: 'Approve' }).waitFor();
    await app.doubleClick(app.button('Approve'), async () => {
      (await app.model.next()).call('get_locale', '{"reason":"Second"}').end();
      await app.see('Second');
      await app.page.locator('button:enabled', { hasText: 'Approve' }).hover();
    });
    await app.button('Deny').click();
    (await app.model.next()).say('Half');
    await app.see('Half');
    await app.box.fill('Not yet');
    await app.doubleClick(app.button('Stop'), app.idle);
    assert.equal(await app.box.inputValue(), 'Not yet');
    assert.deepEqual(await app.log.locator('.state').allTextContents(), ['Done', 'Denied']);

    await app.doubleClick(app.button('Fork from here').first(), async () => {
      await app.page.getByRole('heading', { name: '(fork)' }).waitFor();
      await app.button('Fork from here').hover();
    });
    await app.exchange('Last', 'Yes');
    assert.equal(await app.chats.getByRole('link').count(), 2);
  });

  it('takes two quick taps on a phone for one, and breaks a line with Enter', async (test) => {
    const app = await startApp(test);
    await app.asPhone();
    await app.box.pressSequentially('One\nTwo');
    await app.page.evaluate(async () => {
      const tap = (id) =>
        document
          .getElementById(id)
          .dispatchEvent(new MouseEvent('click', { bubbles: true, cancelable: true, detail: 1 }));
      tap('send');
      while (!document.getElementById('stop')) await new Promise((resolve) => setTimeout(resolve));
      tap('stop');
    });
    await app.finish(await app.model.next(), 'Both');
    assert.deepEqual(await app.texts(), ['One\nTwo', 'Both']);
  });

  it('undoes a deletion, and otherwise erases the chat with its draft, also after a reload', async (test) => {
    const app = await startApp(test);
    await app.exchange('Doomed', 'Yes');
    await app.box.fill('Unsent words');
    await app.option('Doomed', 'Delete');
    await app.page.getByText('No chats yet').waitFor();
    await app.button('Undo').click();
    await app.see('Yes');
    assert.equal(await app.box.inputValue(), 'Unsent words');

    await app.option('Doomed', 'Delete');
    await app.reload();
    await app.button('Undo').waitFor();
    await app.button('Undo').waitFor({ state: 'detached' });
    await app.draftsSaved();
    assert.doesNotMatch(await app.stored(), /Doomed|Unsent/);
  });

  it("keeps a session's question apart from what was typed since, and retries only the question", async (test) => {
    const app = await startApp(test);
    await app.page.getByRole('radio', { name: 'Session' }).check();
    await app.ask('The question');
    await app.box.fill('x');
    await app.page.reload();
    await app.see('This message was not answered');
    await app.button('Retry').click();
    const retry = await app.model.next();
    assert.deepEqual(retry.body.messages, [{ role: 'user', content: 'The question' }]);
    retry.refuse(400, 'No');
    await app.button('Take it back').click();
    assert.equal(await app.box.inputValue(), 'The question\nx');
    assert.ok(await app.page.getByRole('radio', { name: 'Session' }).isChecked());
  });

  it('keeps text, files and an open edit when the tab closes, and text when another tab deletes the chat', async (test) => {
    const app = await startApp(test);
    await app.exchange('Cats?', 'Meow');
    const chat = app.page.url();
    const first = await app.openTab(chat);
    await first.button('Edit').click();
    await first.page.getByLabel('Edited message').fill('Dogs');
    await first.button('New chat').click();
    await first.pick('Attach files', [{ name: 'dot.png', content: PNG }]);
    await first.button('Remove dot.png').waitFor();
    await first.box.fill('Begun');
    await first.page.close();

    const second = await app.openTab();
    await second.page.getByRole('list', { name: 'Drafts' }).getByText('Begun').click();
    await second.button('Send').click();
    const sent = await app.model.next();
    assert.ok(JSON.stringify(sent.body).includes(PNG.toString('base64')));
    await second.finish(sent, 'Seen');
    await second.chats.getByText('Cats?').click();
    assert.equal(await second.page.getByLabel('Edited message').inputValue(), 'Dogs');

    await second.box.fill('Typing');
    await app.option('Cats?', 'Delete');
    await second.see('What you had not sent is still here');
    assert.equal(await second.box.inputValue(), 'Dogs\n\nTyping');
  });

  it('shrinks a photo, sends a PDF, drops a file in an edit, and erases one message', async (test) => {
    const app = await startApp(test);
    const photo = await app.page.evaluate(async () => {
      const canvas = new OffscreenCanvas(4000, 3000);
      canvas.getContext('2d').fillRect(0, 0, 2000, 3000);
      return [...new Uint8Array(await (await canvas.convertToBlob({ type: 'image/jpeg' })).arrayBuffer())];
    });
    await app.pick('Attach files', [
      { name: 'photo.jpeg', content: photo },
      { name: 'fees.pdf', content: '%PDF-1.4 fees' },
    ]);
    await app.button('Remove fees.pdf').waitFor();
    assert.match(JSON.stringify((await app.exchange('Look', 'Seen')).body), /image\/jpeg.*application\/pdf/);
    await app.page.waitForFunction(() => document.querySelector('.attachment img')?.naturalWidth === 2048);

    await app.button('Edit').click();
    await app.button('Remove photo.jpg').click();
    await app.button('Save and send').click();
    const edited = await app.model.next();
    assert.deepEqual(
      [/image\/jpeg/, /application\/pdf/].map((type) => type.test(JSON.stringify(edited.body))),
      [false, true],
    );
    await app.finish(edited, 'Regrettable');

    await app.exchange('And?', 'Fine');
    await app.exchange('Then?', 'Spoken');
    await app.page.locator('#spoken').getByText('Spoken').waitFor();
    for (const text of ['Spoken', 'Then?']) {
      await app.button('Erase message').last().click();
      await app.button('Erase for good').click();
      await app.log.getByText(text).waitFor({ state: 'detached' });
      assert.equal(await app.page.locator('#spoken').textContent(), '');
    }
    await app.button('Erase message').nth(1).click();
    await app.button('Erase for good').click();
    await app.log.getByText('Regrettable').waitFor({ state: 'detached' });
    await app.reload();
    assert.deepEqual(await app.texts(), ['Look', 'And?', 'Fine']);
    assert.doesNotMatch(await app.stored(), /Regrettable/);
  });

  it('leads back to an edit whose branch was left, and sends it with Ctrl-Enter', async (test) => {
    const app = await startApp(test);
    await app.exchange('One', 'First');
    await app.exchange('Two', 'Second');
    await app.button('Edit').last().click();
    await app.page.getByLabel('Edited message').fill('Careful words');
    await app.button('Regenerate').first().click();
    await app.finish(await app.model.next(), 'Again');
    await app.page.getByRole('group', { name: 'Unsent edit' }).getByText('Careful words').waitFor();
    await app.button('Go to the edit').click();
    await app.page.getByLabel('Edited message').press('Control+Enter');
    await app.finish(await app.model.next(), 'Third');
    assert.deepEqual(await app.texts(), ['One', 'First', 'Careful words', 'Third']);
    assert.equal(await app.page.getByRole('group', { name: 'Unsent edit' }).count(), 0);
  });

  it('keeps a typed system prompt, and uses it only once it is saved', async (test) => {
    const app = await startApp(test);
    await app.button("This chat's setup").click();
    await app.fill({ 'System prompt': 'Be brief.' });
    await app.page.keyboard.press('Escape');
    assert.equal((await app.exchange('One', 'Two')).body.messages[0].content, 'One');
    await app.reload();
    await app.button("This chat's setup").click();
    assert.equal(await app.page.getByLabel('System prompt').inputValue(), 'Be brief.');
    await app.button('Save').click();
    await app.page.getByRole('dialog').waitFor({ state: 'detached' });
    assert.equal((await app.exchange('Three', 'Four')).body.messages[0].content, 'Be brief.');
  });

  it('leaves the keyboard where it went after a dialog closed', async (test) => {
    const app = await startApp(test);
    await app.button('Model settings').click();
    // In one task, since the dialog's `close` event comes in a later one.
    await app.page
      .getByRole('dialog')
      .evaluate((dialog) => (dialog.close(), document.getElementById('search').focus()));
    await app.page.locator('dialog').waitFor({ state: 'detached' });
    assert.equal(await app.page.evaluate(() => document.activeElement.id), 'search');
  });

  it('stops a reply with Escape from anywhere that has no other use for it', async (test) => {
    const app = await startApp(test);
    const reply = (await app.ask('Go')).say('One');
    await app.button('Model settings').click();
    await app.page.keyboard.press('Escape');
    await app.page.getByRole('searchbox').press('Escape');
    reply.say(' two');
    await app.log.getByText('One two').click();
    assert.ok(await app.button('Stop').isVisible());
    await app.page.keyboard.press('Escape');
    await app.idle();
  });
});
