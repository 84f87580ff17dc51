// SmolLM2 takes a token for each digit, which is three times the estimate.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { openAICompatible } from 'chatkeep';
import { startModel } from '../../scripts/model/server.js';
import { FRONT_ENDS, memory } from '../node/support/front-ends.js';

const MAX_TOKENS = 1200;
const table = (turn) =>
  Array.from(
    { length: 12 + (turn % 3) * 3 },
    (_, row) => `2026-03-${10 + turn},${(row * 37.13).toFixed(2)},${row}.5`,
  ).join('\n');

describe('a chat of numeric CSV on llama.cpp', () => {
  let server;
  // Its context is large enough to take, and count, a request that is over the limit.
  before(async () => (server = await startModel({ contextSize: 8192 })));
  after(() => server?.stop());

  for (const [kind, open] of Object.entries(FRONT_ENDS)) {
    it(`stays within the window of a ${kind} by the server's own counts, through a reload`, async (test) => {
      const counts = [];
      async function counting(url, init) {
        const text = await (await fetch(url, init)).text();
        counts.push(Number(/"prompt_tokens":(\d+)/.exec(text)[1]));
        return new Response(text);
      }
      const options = {
        ai: openAICompatible({ baseURL: server.baseURL, model: server.model, fetch: counting }),
        storage: memory(),
        systemPrompt: 'Say what the table holds.',
        request: { max_tokens: 12, temperature: 0 },
        contextWindow: { maxTokens: MAX_TOKENS },
      };
      let ask;
      for (let turn = 0; turn < 10; turn++) await (ask = turn % 5 ? ask : await open(options))(table(turn));
      test.diagnostic(`prompt tokens: ${counts}`);
      const largest = Math.max(...counts);
      assert.ok(counts.length === 10 && largest <= MAX_TOKENS && largest > MAX_TOKENS * 0.7, `${counts}`);
    });
  }
});
