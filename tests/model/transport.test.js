// openAICompatible and contextWindow against llama.cpp, whose context is kept small here.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { startModel } from '../../scripts/model/server.js';
import { inProject } from '../../scripts/paths.js';
import { useChromium } from '../support/chromium.js';

const CONTEXT = 768;

/** Runs in the page. */
async function openSession({ endpoint, coached, options }) {
  const { PersistentAIChatSession, openAICompatible } = await import('chatkeep');
  const { clockTool } = await import('/www/model/clock-tool.js');
  const { coachSmallModel } = await import('/www/model/small-model.js');
  globalThis.statuses = [];
  async function countingFetch(url, init) {
    const response = await fetch(url, init);
    globalThis.statuses.push(response.status);
    return response;
  }
  const ai = openAICompatible({ ...endpoint, fetch: countingFetch });
  return PersistentAIChatSession.create({
    ai: coached ? coachSmallModel(ai) : ai,
    memory: false,
    request: coached ? { tools: [clockTool] } : { temperature: 0, max_tokens: 8 },
    ...options,
  });
}

/** Runs in the page. Gives the turn's counts or its error, and every draft. */
async function streamTurn(session, { input, abortAtLength = Infinity }) {
  const controller = new AbortController();
  const drafts = [];
  const unsubscribe = session.subscribe(() => {
    const { draft } = session.getSnapshot();
    if (draft) drafts.push(draft);
    if (draft?.content.length >= abortAtLength) controller.abort();
  });
  const outcome = await session.stream({ ...input, signal: controller.signal }).then(
    ({ message, promptEvalCount, providerResponse }) => ({
      message,
      promptTokens: promptEvalCount,
      cachedTokens: providerResponse.timings.cache_n,
    }),
    ({ code, status, detail }) => ({ code, status, detail }),
  );
  unsubscribe();
  return { ...outcome, drafts, statuses: globalThis.statuses.splice(0) };
}

const say = (content) => ({ message: { content } });
const logEntry = (day) =>
  say(`Day ${day}. ${'We sailed north along the coast and counted the seals on the rocks. '.repeat(4)}`);
const rowCount = async (session) => (await session.evaluate((opened) => opened.transcript())).length;

describe('against llama.cpp', { timeout: 20 * 60_000 }, () => {
  const { openPage } = useChromium({ routes: { '/www': inProject('www') } });
  let server;

  before(async () => (server = await startModel({ contextSize: CONTEXT })));
  after(() => server?.stop());

  async function open(test, settings) {
    const endpoint = { baseURL: server.baseURL, model: server.model };
    return (await openPage(test)).evaluateHandle(openSession, { endpoint, ...settings });
  }

  it('streams a tool round, with the arguments growing in the draft', async (test) => {
    const session = await open(test, { coached: true });
    const input = { ...say('What time is it in Tokyo?'), request: { tool_choice: 'required' } };
    const { message, drafts } = await session.evaluate(streamTurn, { input });
    const [{ id, function: called }] = message.tool_calls;
    const args = JSON.parse(called.arguments);
    assert.equal(args.city, 'Tokyo');
    assert.deepEqual(drafts.at(-1).toolCalls, [{ id, name: 'get_time', args }]);
    const partial = drafts
      .map(({ toolCalls }) => toolCalls[0]?.args.message)
      .filter((text) => text && text !== args.message);
    assert.ok(partial.length > 0 && partial.every((text) => args.message.startsWith(text)), String(partial));

    const result = { role: 'tool', tool_call_id: id, content: '17:23 in Tokyo' };
    assert.match((await session.evaluate(streamTurn, { input: { message: result } })).message.content, /17:23/);
  });

  it('aborts in mid-answer, keeps nothing, and goes on', async (test) => {
    const session = await open(test);
    const input = {
      ...say('Write a long story about a lighthouse keeper.'),
      request: { max_tokens: 600, ignore_eos: true },
    };
    const { code, drafts } = await session.evaluate(streamTurn, { input, abortAtLength: 20 });
    assert.equal(code, 'AI_CHAT_ABORTED');
    assert.equal(drafts.filter(({ content }) => content.length >= 20).length, 1);
    assert.equal(await rowCount(session), 0);
    assert.match(
      (await session.evaluate(streamTurn, { input: say('What is the capital of France?') })).message.content,
      /Paris/,
    );
  });

  it('reports an overflow once, without contextWindow', async (test) => {
    const session = await open(test);
    const { code, status, detail, statuses } = await session.evaluate(streamTurn, {
      input: say('seal '.repeat(CONTEXT)),
    });
    assert.deepEqual([code, status, statuses], ['AI_CHAT_CONTEXT_OVERFLOW', 400, [400]]);
    assert.ok(detail.includes(String(CONTEXT)), detail);
    assert.equal(await rowCount(session), 0);
  });

  /** Chats until the server's own counts add up to more than `length` tokens. */
  async function chatOn(test, contextWindow, length) {
    const session = await open(test, { options: { contextWindow } });
    const turns = [];
    let tokens = 0;
    while (tokens <= length) {
      const turn = await session.evaluate(streamTurn, { input: logEntry(turns.length) });
      assert.equal(turn.code, undefined, turn.detail);
      // A turn at which the cut moved is not counted, so this is a lower bound.
      tokens += Math.max(0, turn.promptTokens - (turns.at(-1)?.promptTokens ?? 0));
      turns.push(turn);
    }
    assert.equal(await rowCount(session), 2 * turns.length);
    const hits = turns.filter(({ cachedTokens, promptTokens }) => cachedTokens > promptTokens / 2).length;
    const statuses = turns.flatMap((turn) => turn.statuses);
    test.diagnostic(
      `${turns.length} turns, ${tokens} tokens or more, ${hits} mostly from the cache, ${statuses.length} requests`,
    );
    assert.ok(hits > turns.length / 2);
    return { turns, statuses };
  }

  it('runs past three times the context with it, mostly from the prompt cache', async (test) => {
    const { turns, statuses } = await chatOn(test, { maxTokens: CONTEXT - 8 }, 3 * CONTEXT);
    assert.deepEqual(
      statuses,
      turns.map(() => 200),
    );
  });

  it('learns the real limit from one overflow if maxTokens is too high', async (test) => {
    const { statuses } = await chatOn(test, { maxTokens: 100_000 }, 1.5 * CONTEXT);
    assert.deepEqual(
      statuses.filter((status) => status !== 200),
      [400],
    );
  });
});
