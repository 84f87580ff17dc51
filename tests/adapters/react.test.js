// The hooks on a server, and under StrictMode in Chromium.
/* global kit, chat, library, listeners, sent, use, tool -- set in the page */
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { AssistantRuntimeProvider, ComposerPrimitive } from '@assistant-ui/react';
import { ChatService } from 'chatkeep';
import { useChatkeepRuntime } from 'chatkeep/assistant-ui';
import { buildSync } from 'esbuild';
import { createElement as h } from 'react';
import { renderToString } from 'react-dom/server';
import { inProject } from '../../scripts/paths.js';
import { useChromium } from '../support/chromium.js';
import { eventually } from './support/eventually.js';
import { ChatView, List } from './support/react-views.js';

const LOADING = '<div><h1>loading</h1><output></output></div>';

function sendBundle() {
  const options = {
    logLevel: 'error',
    bundle: true,
    format: 'esm',
    write: false,
    define: { 'process.env.NODE_ENV': '"development"' },
  };
  const [{ contents }] = buildSync({
    entryPoints: [inProject('tests/adapters/support/react-page.js')],
    ...options,
  }).outputFiles;
  return (_, response) => response.writeHead(200, { 'content-type': 'text/javascript' }).end(contents);
}

describe('on a server', () => {
  it('a chat is empty and loading, open or not', async () => {
    const service = await ChatService.create({ chat: assert.fail });
    await service.chat().user('Hello');
    for (const given of [undefined, service]) assert.equal(renderToString(h(ChatView, { chat: given })), LOADING);
  });

  it('a list is empty, and is not read', () => {
    assert.equal(renderToString(h(List, { library: { list: assert.fail, subscribe: assert.fail } })), '<ul></ul>');
  });

  it("assistant-ui's composer is disabled", () => {
    const App = () =>
      h(AssistantRuntimeProvider, { runtime: useChatkeepRuntime({ chat: assert.fail }) }, h(ComposerPrimitive.Input));
    assert.match(renderToString(h(App)), /<textarea[^>]* disabled/);
  });
});

describe('in a page', () => {
  const { openPage } = useChromium({ routes: { '/kit.js': sendBundle() } });

  async function open(test, kind) {
    const page = await openPage(test);
    await page.evaluate(async (className) => {
      globalThis.kit = await import('/kit.js');
      globalThis.model = kit.handFedModel(kit.openAICompatible);
      globalThis.chat = await kit[className].create({
        ai: model.ai,
        ...(className !== 'ChatService' && { memory: false, storage: new kit.DBOPFS({ backend: 'memory' }) }),
      });
    }, kind);
    const shows = (selector, ...texts) => eventually(() => page.locator(`main ${selector}`).allTextContents(), texts);
    async function send(text) {
      await shows('h1', 'idle');
      const before = await page.evaluate(
        (content) => ((globalThis.sent = kit.seen.chat.send(content)), model.requests),
        text,
      );
      await eventually(() => page.evaluate(() => model.requests), before + 1);
    }
    const write = (text) => page.evaluate((piece) => model.write(piece), text);
    return { page, shows, send, write };
  }

  for (const kind of ['ChatService', 'PersistentAIChatSession']) {
    it(`a token of a ${kind} renders only the reply under way`, async (test) => {
      const { page, shows, send, write } = await open(test, kind);
      await page.evaluate(() => kit.show('ChatView', { chat }));
      await send('One');
      await write('First');
      assert.equal(await page.evaluate(() => (model.end(), sent)), true);
      await shows('p', 'One', 'First');

      await send('Two');
      await write('a');
      await shows('output', 'a');
      await shows('h1', 'streaming');
      const before = await page.evaluate(() => kit.seen.renders);
      for (const text of ['ab', 'abc', 'abcd']) {
        await write(text.at(-1));
        await shows('output', text);
      }
      // StrictMode renders twice.
      assert.deepEqual(await page.evaluate(() => kit.seen.renders), { ...before, draft: before.draft + 2 * 3 });

      await page.evaluate(() => model.end());
      await shows('p', 'One', 'First', 'Two', 'abcd');
      await shows('output', '');
      assert.equal(await page.evaluate(() => model.requests), 2);
    });

    it(`a ${kind} can be stopped, and a failure is shown and not thrown`, async (test) => {
      const { page, shows, send, write } = await open(test, kind);
      await page.evaluate(() => kit.show('ChatView', { chat }));
      await send('One');
      await write('a');
      await shows('output', 'a');
      await page.evaluate(() => (kit.seen.chat.stop(), sent));
      await shows('h1', 'idle');
      await shows('strong');

      await page.evaluate(() => (model.refusal = 'Asleep'));
      await send('Two');
      assert.equal(await page.evaluate(() => sent), false);
      assert.match(await page.locator('strong').textContent(), /Asleep/);
    });
  }

  it('a component that starts to read the draft in mid-reply gets all of it', async (test) => {
    const { page, shows, send, write } = await open(test, 'ChatService');
    await page.evaluate(() => kit.show('ChatView', { chat }));
    await send('One');
    await write('a');
    await shows('output', 'a');
    await write('b');
    await shows('output', 'ab');
    await page.evaluate(() => kit.show('ChatView', { chat, readsDraft: true }));
    await shows('q', 'ab');
    await write('c');
    await shows('q', 'abc');
  });

  it("hydrates the server's markup, and leaves no listener behind", async (test) => {
    const { page, shows } = await open(test, 'ChatService');
    await page.evaluate(async (html) => {
      await chat.chat().user('Hello');
      globalThis.listeners = kit.countListeners(chat);
      kit.hydrate(html, { chat });
    }, LOADING);
    await shows('p', 'Hello');
    await eventually(() => page.evaluate(() => listeners.count), 2);
    await page.evaluate(() => kit.show(null));
    await eventually(() => page.evaluate(() => listeners.count), 0);
  });

  /** assistant-ui's runtime, with a model that calls `pick` when it is told to. */
  async function openRuntime(test) {
    const { page } = await open(test, 'ChatService');
    await page.evaluate(() => {
      globalThis.sent = [];
      const pick = { tool_calls: [{ id: 'c', type: 'function', function: { name: 'pick', arguments: '{}' } }] };
      const answer = async ({ messages }) => {
        sent.push(messages);
        if (model.refusal) throw new Error(model.refusal);
        return { message: messages.at(-1).content === 'Pick' ? pick : { content: 'ok' } };
      };
      kit.show('Runtime', { chat: answer, storage: new kit.DBOPFS({ backend: 'memory' }), systemPrompt: 'Be brief' });
    });
    await page.waitForFunction(() => kit.seen.runtime?.thread.getState().isLoading === false);
    const state = () => page.evaluate(() => kit.seen.runtime.thread.getState());
    const shows = (...texts) =>
      eventually(
        async () =>
          (await state()).messages.map(({ content }) =>
            content.map((part) => part.text ?? part.result ?? part.toolName).join(),
          ),
        texts,
      );
    return { page, shows, lastSent: () => page.evaluate(() => sent.at(-1)) };
  }

  it("assistant-ui's quotes, instructions, image parts and appended replies reach the model", async (test) => {
    const { page, shows, lastSent } = await openRuntime(test);
    await page.evaluate(() =>
      kit.seen.runtime.thread.append({
        role: 'assistant',
        content: [{ type: 'text', text: 'Welcome' }],
        startRun: false,
      }),
    );
    await shows('Welcome');
    assert.equal(await lastSent(), undefined);
    await page.evaluate(
      ({ composer } = kit.seen.runtime.thread) => (
        composer.setText('Explain'),
        composer.setQuote({ text: 'A line', messageId: 'x' }),
        composer.send()
      ),
    );
    await shows('Welcome', '> A line\n\nExplain', 'ok');
    assert.equal((await lastSent())[0].content, 'Be brief\n\nAnswer in Welsh');

    const image = 'data:image/png;base64,iVBORw0KGgo=';
    await page.evaluate(
      (url) =>
        kit.seen.runtime.thread.append({
          role: 'user',
          content: [
            { type: 'text', text: 'See' },
            { type: 'image', image: url },
          ],
        }),
      image,
    );
    await eventually(
      async () => (await lastSent()).at(-1).content,
      [
        { type: 'text', text: 'See' },
        { type: 'image_url', image_url: { url: image } },
      ],
    );
  });

  it("assistant-ui's composer keeps its text when a file is refused", async (test) => {
    const { page } = await openRuntime(test);
    const refusal = await page.evaluate(async ({ composer } = kit.seen.runtime.thread) => {
      composer.setText('A long question');
      const picked = await composer
        .addAttachment(new File([new Uint8Array(4)], 'zeros.bin'))
        .catch(({ message }) => message);
      // An attachment that was not picked as a file is checked only when it is sent.
      await composer.addAttachment({
        name: 'link',
        type: 'image',
        content: [{ type: 'image', image: 'data:image/png;base64,AAAA' }],
      });
      composer.send();
      return picked;
    });
    assert.match(refusal, /zeros.bin is not/);
    await page.waitForFunction(() => kit.seen.runtime.thread.getState().messages.at(-1)?.status.reason === 'error');
    await eventually(() => page.evaluate(() => kit.seen.runtime.thread.composer.getState().text), 'A long question');
  });

  it("assistant-ui answers a tool's call, and deletes one message", async (test) => {
    const { page, shows } = await openRuntime(test);
    await page.evaluate(() => kit.seen.runtime.thread.append('Pick'));
    await shows('Pick', 'pick');
    await page.evaluate(() =>
      kit.seen.runtime.thread.getMessageByIndex(1).getMessagePartByIndex(0).addToolResult('red'),
    );
    await shows('Pick', 'red', 'ok');
    await page.evaluate(({ thread } = kit.seen.runtime) => thread.deleteMessage(thread.getState().messages[1].id));
    await shows('Pick', 'ok');
  });

  it('a message that follows a switch of thread goes to that thread', async (test) => {
    const { page, shows, lastSent } = await openRuntime(test);
    const sentTexts = async () => (await lastSent()).slice(1).map(({ content }) => content);
    const first = await page.evaluate(
      ({ thread, threads } = kit.seen.runtime) => (thread.append('Old'), threads.getState().mainThreadId),
    );
    await shows('Old', 'ok');
    await page.evaluate(({ thread, threads } = kit.seen.runtime) =>
      threads.switchToNewThread().then(() => thread.append('Fresh')),
    );
    await shows('Fresh', 'ok');
    assert.deepEqual(await sentTexts(), ['Fresh']);
    await page.evaluate(
      (id, { thread, threads } = kit.seen.runtime) => threads.switchToThread(id).then(() => thread.append('Back')),
      first,
    );
    await shows('Old', 'ok', 'Back', 'ok');
    await page.evaluate(({ thread, threads } = kit.seen.runtime) =>
      threads.mainItem.delete().then(() => thread.append('After')),
    );
    await shows('After', 'ok');
    assert.deepEqual(await sentTexts(), ['After']);
  });

  it('Reload after a failed regenerate makes another version of that reply', async (test) => {
    const { page, shows } = await openRuntime(test);
    const reload = (at, refusal) =>
      page.evaluate(
        ([index, given]) => ((model.refusal = given), kit.seen.runtime.thread.getMessageByIndex(index).reload()),
        [at, refusal],
      );
    await page.evaluate(() => kit.seen.runtime.thread.append('One'));
    await shows('One', 'ok');
    await page.evaluate(() => kit.seen.runtime.thread.append('Two'));
    await shows('One', 'ok', 'Two', 'ok');
    for (const [at, requests] of [
      [1, 3],
      [4, 4],
    ]) {
      await reload(at, 'Asleep');
      await page.waitForFunction(
        (count) => sent.length >= count && kit.seen.runtime.thread.getState().messages[4]?.status.reason === 'error',
        requests,
      );
    }
    await reload(4, null);
    await shows('One', 'ok');
    assert.equal(await page.evaluate(() => kit.seen.runtime.thread.getMessageByIndex(1).getState().branchCount), 2);
  });

  /** `use(name, users)` renders components that use that chat. The model waits for `model.answer`, if that is set. */
  async function openUsers(test) {
    const { page } = await open(test, 'ChatService');
    await page.evaluate(() => {
      const storage = new kit.DBOPFS({ backend: 'memory' });
      globalThis.sent = [];
      globalThis.tool = (name) => kit.defineTool({ name, execute: () => 'Done' });
      async function answer({ messages, tools = [] }) {
        sent.push([messages[0].role === 'system' ? messages[0].content : '', ...tools.map((one) => one.function.name)]);
        return { message: (await model.answer) ?? { content: 'ok' } };
      }
      globalThis.use = async (name, users) => {
        kit.show('Users', { name, users, storage, chat: answer });
        do await new Promise((resolve) => setTimeout(resolve, 10));
        while (kit.seen.users !== users || !kit.seen.service);
        return kit.seen.service.ready();
      };
    });
    return page;
  }

  it("useChatService follows a component's tools, and keeps those that the app added", async (test) => {
    const page = await openUsers(test);
    const [on, off] = await page.evaluate(async () => {
      const service = await use('a', { main: { tools: [tool('given')] } });
      service.tools().add(Object.assign(new kit.ToolPackage([tool('added')]), { tutorial: () => 'Use with care' }));
      for (const tools of [[tool('given')], undefined])
        await (await use('a', { main: { tools } })).send({ text: 'Go' });
      return sent;
    });
    assert.deepEqual([on.slice(1), off.slice(1)], [['given', 'added'], ['added']]);
    assert.match(off[0], /Use with care/);
  });

  it('components on one chat pool their options, and a turn keeps those of one that leaves', async (test) => {
    const page = await openUsers(test);
    const requests = await page.evaluate(async () => {
      const side = { tools: [tool('side')] };
      const service = await use('a', { main: { systemPrompt: 'Be brief', tools: [tool('main')] }, side });
      const { promise, resolve } = Promise.withResolvers();
      model.answer = promise;
      const turn = service.send({ text: 'Go' });
      while (sent.length === 0) await new Promise((wake) => setTimeout(wake, 10));
      await use('a', { side });
      model.answer = undefined;
      resolve({ tool_calls: [{ id: 'c', type: 'function', function: { name: 'main', arguments: '{}' } }] });
      await turn;
      await service.send({ text: 'Again' });
      return sent;
    });
    assert.deepEqual(requests, [
      ['Be brief', 'main', 'side'],
      ['Be brief', 'side', 'main'],
      ['', 'side'],
    ]);
  });

  it('a turn that failed while its chat was left still has its error, until that has been shown', async (test) => {
    const page = await openUsers(test);
    const errors = await page.evaluate(async () => {
      const { promise, reject } = Promise.withResolvers();
      model.answer = promise;
      const turn = (await use('a', { main: {} })).send({ text: 'Go' }).catch(() => {});
      while (sent.length === 0) await new Promise((wake) => setTimeout(wake, 10));
      const seen = [];
      for (let visit = 0; visit < 2; visit++) {
        await use('b', { main: {} });
        reject(new Error('Asleep'));
        await turn;
        await new Promise((wake) => setTimeout(wake, 1300));
        seen.push((await use('a', { main: {} })).getSnapshot().error?.message ?? null);
      }
      return seen;
    });
    assert.deepEqual(errors, ['Asleep', null]);
  });

  it('a list follows new chats, titles and deletions, from any tab', async (test) => {
    const [{ page, shows }, { page: other }] = [await open(test, 'ChatService'), await open(test, 'ChatService')];
    const start = (tab, text) =>
      tab.evaluate(
        async (title) =>
          (await kit.ChatService.create({ ai: model.ai, chatFileName: `${title}.jsonl` })).chat().user(title),
        text,
      );
    await start(page, 'Tides');
    await page.evaluate(() => {
      globalThis.library = new kit.ChatLibrary();
      globalThis.listeners = kit.countListeners(library);
      kit.show('List', { library });
    });
    await shows('li', 'Tides');
    await start(other, 'Winds');
    await shows('li', 'Winds', 'Tides');
    await other.evaluate(() => new kit.ChatLibrary().setTitle('Tides.jsonl', 'High water'));
    await shows('li', 'Winds', 'High water');
    await page.evaluate(() => library.delete('Winds.jsonl'));
    await shows('li', 'High water');
    await page.evaluate(() => kit.show(null));
    await eventually(() => page.evaluate(() => listeners.count), 0);
  });

  it("a list takes a filter and a page, and follows another tab's turn", async (test) => {
    const [{ page, shows }, { page: other }] = [await open(test, 'ChatService'), await open(test, 'ChatService')];
    const show = (options) => page.evaluate((options) => kit.show('List', { library, options }), options);
    await page.evaluate(async () => {
      globalThis.library = new kit.ChatLibrary();
      for (const [title, project] of Object.entries({ Keel: 'boat', Mast: 'boat', Roof: 'house' })) {
        await (await kit.ChatService.create({ ai: model.ai, chatFileName: title })).chat().user(title);
        await library.update(title, { metadata: { project } });
      }
    });
    await show({ where: { project: 'boat' }, limit: 1 });
    await shows('li', 'Mast');
    await show({ where: { project: 'boat' }, offset: 1 });
    await shows('li', 'Keel');
    await show({ where: { project: 'house' } });
    await shows('li', 'Roof');
    await other.evaluate(
      async () => void (await kit.ChatService.create({ ai: model.ai, chatFileName: 'Roof' })).send(),
    );
    await shows('li', 'answering');
    await other.waitForFunction(() => model.requests > 0);
    await other.evaluate(() => (model.write('Slate'), model.end()));
    await shows('li', 'Roof');
  });
});
