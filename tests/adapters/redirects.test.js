// Neither a key nor a chat follows a redirect to another origin.
import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { describe, it } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { openAICompatible } from 'chatkeep';
import { agUI } from 'chatkeep/ag-ui';
import { fromLanguageModel, uiMessageStream } from 'chatkeep/ai-sdk';
import OpenAI from 'openai';
import { FRONT_ENDS, refuse, reply } from '../node/support/front-ends.js';
import { useChromium } from '../support/chromium.js';
import { serveSiteFor } from '../support/site.js';

const headers = { 'x-api-key': 'secret-key' };
const manual = (url, init) => fetch(url, { ...init, redirect: 'manual' });
const WAYS = {
  openAICompatible: (baseURL, fetch) => openAICompatible({ baseURL, model: 'm', headers, fetch }),
  uiMessageStream: (api, fetch) => uiMessageStream({ api, headers, fetch }),
  agUI: (url, fetch) => agUI({ url, headers, fetch }),
};
const CLIENTS = {
  'the openai client': (baseURL) => new OpenAI({ baseURL, apiKey: 'k', defaultHeaders: headers }),
  'an AI SDK model with the documented fetch': (baseURL) =>
    fromLanguageModel(createAnthropic({ baseURL, apiKey: 'k', fetch: manual })('claude-sonnet-4-5')),
};

/** `reached` has the requests that came to the other origin. */
async function redirecting(test, status) {
  const reached = [];
  const cors = { 'access-control-allow-origin': '*', 'access-control-allow-headers': '*' };
  const take = (request, response) => (reached.push(request.method), response.writeHead(200, cors).end());
  const other = await serveSiteFor(test, { routes: { '/v1': take } });
  const send = (_, response) => response.writeHead(status, { location: `${other}/v1/chat` }).end();
  return { origin: await serveSiteFor(test, { routes: { '/v1': send } }), reached };
}

describe('a redirect', () => {
  for (const [name, connect] of Object.entries({ ...WAYS, ...CLIENTS })) {
    it(`to another origin is refused by ${name}`, async (test) => {
      for (const [at, status] of [307, 308, 302, 301].entries()) {
        const { origin, reached } = await redirecting(test, status);
        const ask = await Object.values(FRONT_ENDS)[at % 2]({ ai: connect(`${origin}/v1`) });
        await assert.rejects(ask('Secret'), { code: 'AI_CHAT_REDIRECTED', status, message: /another origin/ });
        assert.deepEqual(reached, []);
      }
    });
  }

  it('within the origin is followed', async (test) => {
    async function answer(request, response) {
      response.end(await reply(await json(request), `Got ${request.headers['x-api-key']}`).text());
    }
    const moved = (_, response) => response.writeHead(308, { location: '/new/chat/completions' }).end();
    const origin = await serveSiteFor(test, { routes: { '/old': moved, '/new': answer } });
    const ask = await FRONT_ENDS.service({ ai: WAYS.openAICompatible(`${origin}/old`) });
    assert.equal((await ask('Hi')).content, 'Got secret-key');
  });

  it('is stopped in the one way that Cloudflare Workers takes', async (test) => {
    for (const connect of Object.values(WAYS)) {
      const fetch = test.mock.fn(async () => refuse('No key', 401));
      await assert.rejects((await FRONT_ENDS.service({ ai: connect('http://model.test/v1', fetch) }))('Hi'));
      assert.equal(fetch.mock.calls[0].arguments[1].redirect, 'manual');
    }
  });

  describe('in Chromium', () => {
    const { openPage } = useChromium();

    it('is refused, although the page cannot see where it leads', async (test) => {
      const { origin, reached } = await redirecting(test, 307);
      const page = await openPage(test, origin);
      const code = await page.evaluate(async (headers) => {
        const { openAICompatible } = await import('chatkeep');
        const request = { messages: [{ role: 'user', content: 'Secret' }] };
        return openAICompatible({ baseURL: '/v1', headers })
          .fetchRequest(request)
          .catch((error) => error.code);
      }, headers);
      assert.deepEqual([code, reached], ['AI_CHAT_REDIRECTED', []]);
    });
  });
});

describe('a long Retry-After', () => {
  const all = {
    ...WAYS,
    fromLanguageModel: (baseURL, fetch) =>
      fromLanguageModel(createAnthropic({ baseURL, apiKey: 'k', fetch })('claude-sonnet-4-5')),
  };
  for (const [name, connect] of Object.entries(all)) {
    it(`is reported with its time by ${name}, and not retried`, async (test) => {
      for (const open of Object.values(FRONT_ENDS)) {
        const fetch = test.mock.fn(async () => refuse('Slow down', 429, { 'retry-after': '3600' }));
        const ask = await open({ ai: connect('http://model.test/v1', fetch) });
        await assert.rejects(ask('Hi'), { code: 'AI_CHAT_RATE_LIMITED', retryAfter: 3_600_000, message: /3600 s/ });
        assert.equal(fetch.mock.callCount(), 1);
      }
    });
  }
});
