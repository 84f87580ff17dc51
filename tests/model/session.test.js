import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { it } from 'node:test';
import { chromium } from 'playwright-core';
import { chromiumArgs, findChromium } from '../../scripts/browser.js';
import { startModel } from '../../scripts/model/server.js';
import { inProject } from '../../scripts/paths.js';
import { serveSite } from '../support/site.js';

/** Runs in the page. */
async function openSession(endpoint) {
  const { DBOPFS, PersistentAIChatSession, openAICompatible } = await import('chatkeep');
  const { clockTool } = await import('/www/model/clock-tool.js');
  const { coachSmallModel } = await import('/www/model/small-model.js');
  return PersistentAIChatSession.create({
    ai: coachSmallModel(openAICompatible(endpoint)),
    storage: new DBOPFS({ applicationId: 'real-model' }),
    chatFileName: 'chat.jsonl',
    memory: false,
    request: { tools: [clockTool] },
  });
}

/** Runs in the page. */
async function streamTurn(session, input) {
  const chunks = [];
  const { message } = await session.stream(input, { onChunk: (text) => void chunks.push(text) });
  return { message, chunks };
}

/** Runs in the page, and reads past the library. */
async function readChatFile() {
  let directory = await navigator.storage.getDirectory();
  for (const name of ['apps', 'real-model', 'chats']) directory = await directory.getDirectoryHandle(name);
  return (await (await directory.getFileHandle('chat.jsonl')).getFile()).text();
}

it('a streamed answer and a tool round with a real model outlive the browser', async (test) => {
  const { baseURL, model, stop } = await startModel();
  const site = await serveSite({ routes: { '/www': inProject('www') } });
  const profile = await mkdtemp(join(tmpdir(), 'chatkeep-profile-'));
  let browser;
  test.after(async () => {
    await Promise.all([browser?.close(), site.close(), stop()]);
    await rm(profile, { recursive: true });
  });

  async function restartBrowser() {
    await browser?.close();
    browser = await chromium.launchPersistentContext(profile, {
      executablePath: await findChromium(),
      args: chromiumArgs,
    });
    const page = await browser.newPage();
    await page.goto(site.url);
    return page.evaluateHandle(openSession, { baseURL, model });
  }

  let session = await restartBrowser();

  const answer = await session.evaluate(streamTurn, { message: { content: 'What is the capital of France?' } });
  assert.match(answer.message.content, /Paris/);
  assert.ok(answer.chunks.length > 1, 'the answer came in pieces');
  assert.equal(answer.chunks.join(''), answer.message.content);

  const asked = await session.evaluate(streamTurn, {
    message: { content: 'What time is it in Tokyo?' },
    request: { tool_choice: 'required' },
  });
  const routed = await session.evaluate(async (_, { message }) => {
    const { ToolCallRouter } = await import('chatkeep');
    return ToolCallRouter.handleResponse({ message }, { get_time: (args) => args });
  }, asked);
  assert.equal(routed.city, 'Tokyo');

  const [{ id }] = asked.message.tool_calls;
  const continued = await session.evaluate(streamTurn, {
    message: {
      role: 'tool',
      tool_call_id: id,
      content: '17:23 in Tokyo',
      message: 'Looked it up',
      name: 'get_time',
      status: 'done',
    },
  });
  assert.match(continued.message.content, /17:23/);

  const transcript = await session.evaluate((opened) => opened.transcript());
  assert.deepEqual(
    transcript.map(({ role, content }) => [role, content]),
    [
      ['user', 'What is the capital of France?'],
      ['assistant', answer.message.content],
      ['user', 'What time is it in Tokyo?'],
      ...(asked.message.content ? [['assistant', asked.message.content]] : []),
      ['tool', routed.message],
      ['tool', 'Looked it up'],
      ['assistant', continued.message.content],
    ],
  );

  session = await restartBrowser();
  assert.deepEqual(await session.evaluate((opened) => opened.transcript()), transcript);
  const lines = (await session.evaluate(readChatFile)).trimEnd().split('\n');
  assert.deepEqual(
    lines.map((line) => JSON.parse(line)),
    transcript,
  );
});
