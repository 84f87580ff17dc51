// The transport on the browser's own fetch, against servers on loopback.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { describe, it } from 'node:test';
import { serve } from '../../scripts/static-server.js';
import { useChromium } from '../support/chromium.js';

const CORS = { 'access-control-allow-origin': '*', 'access-control-allow-headers': 'authorization, content-type' };

const event = (content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`;

/** A server on another origin than the page's. `respond` gets each POST's response, and its number from 1. */
async function serveModel(test, respond, headers = CORS) {
  const posts = [];
  function handle(request, response) {
    request.resume();
    if (request.method === 'POST') respond(response, posts.push(request.headers));
    else response.end();
  }
  const { url, close } = await serve({ routes: { '/v1/chat/completions': handle }, headers });
  test.after(close);
  return { baseURL: `${url}/v1`, posts };
}

/** Runs in the page. Each chunk is given to the page's `heard`, which may say to abort. */
async function ask(options) {
  const { openAICompatible } = await import('chatkeep');
  const controller = new AbortController();
  return openAICompatible({ model: 'm', ...options })
    .streamRequest({
      messages: [{ role: 'user', content: 'Hi' }],
      signal: controller.signal,
      onChunk: async () => (await globalThis.heard?.()) === 'abort' && controller.abort(),
    })
    .then(
      ({ choices }) => ({ content: choices[0].message.content }),
      ({ code, message }) => ({ code, message }),
    );
}

describe('over HTTP', { timeout: 120_000 }, () => {
  const { openPage } = useChromium();

  it('tries again after a 503, and streams each chunk before the next is sent', async (test) => {
    const page = await openPage(test);
    let open;
    const { baseURL, posts } = await serveModel(test, (response, number) => {
      if (number === 1) response.writeHead(503).end('Loading model');
      else (open = response).writeHead(200, { 'content-type': 'text/event-stream' }).write(event('a'));
    });
    const rest = [event('b'), 'data: [DONE]\n\n'];
    await page.exposeFunction('heard', () => void open.write(rest.shift()));
    assert.deepEqual(await page.evaluate(ask, { baseURL, apiKey: 'key' }), { content: 'ab' });
    assert.deepEqual(
      posts.map(({ authorization }) => authorization),
      ['Bearer key', 'Bearer key'],
    );
  });

  for (const [ending, act, code] of [
    ['an abort', () => 'abort', 'AI_CHAT_ABORTED'],
    ['a broken connection', (response) => void response.destroy(), 'AI_CHAT_STREAM_CUT'],
  ]) {
    it(`ends with ${ending} in mid-answer, on both sides`, async (test) => {
      const page = await openPage(test);
      let open;
      let closed;
      const { baseURL, posts } = await serveModel(test, (response) => {
        closed = once((open = response), 'close');
        response.writeHead(200, { 'content-type': 'text/event-stream' }).write(event('a'));
      });
      await page.exposeFunction('heard', () => act(open));
      assert.equal((await page.evaluate(ask, { baseURL })).code, code);
      await closed;
      assert.equal(posts.length, 1);
    });
  }

  it('names CORS for a server that does not allow the page', async (test) => {
    const { baseURL, posts } = await serveModel(test, (response) => response.end(), {});
    const { code, message } = await (await openPage(test)).evaluate(ask, { baseURL, maxRetries: 0 });
    assert.equal(code, 'AI_CHAT_NETWORK');
    assert.match(message, /CORS/);
    assert.deepEqual(posts, []);
  });

  it('names the address of a server that has gone', async (test) => {
    const page = await openPage(test);
    const { url, close } = await serve({ routes: {} });
    await close();
    const { code, message } = await page.evaluate(ask, { baseURL: url, maxRetries: 0 });
    assert.equal(code, 'AI_CHAT_NETWORK');
    assert.ok(message.includes(url), message);
  });
});
