// An AI SDK route that was written for `useChat`, and is not changed for us.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { tool } from 'ai';
import { ChatService, defineTool, openAICompatible } from 'chatkeep';
import { uiMessageStream } from 'chatkeep/ai-sdk';
import { ChatLibrary } from 'chatkeep/library';
import { z } from 'zod4';
import { FRONT_ENDS, memory, reply } from '../node/support/front-ends.js';
import { eventually } from './support/eventually.js';
import { stockRoute } from './support/stock-route.js';

const brief = (service) =>
  service
    .getSnapshot()
    .messages.slice(1)
    .map(({ content, tool_calls, outcome, interrupted }) =>
      tool_calls ? `<${tool_calls.map(({ id }) => id)}>` : (outcome ?? `${content}${interrupted ? '…' : ''}`),
    );
const statesIn = ({ messages }) =>
  messages.flatMap(({ parts }) => parts).flatMap(({ toolCallId, state }) => (toolCallId ? [state] : []));
/** Ends a response just before its first chunk of this type. */
const cutAt = (type) => (text) => text.slice(0, text.indexOf(`data: {"type":"${type}"`));

function opener(route, options, settings) {
  const storage = memory();
  const ai = uiMessageStream({ fetch: route.fetch, ...settings });
  return (more) => ChatService.create({ ai, storage, chatFileName: 'a.jsonl', ...options, ...more });
}

for (const [kind, open] of Object.entries(FRONT_ENDS)) {
  describe(`a stock route for a ${kind}`, () => {
    it('gets the system prompt and the summary to its model', async () => {
      const route = stockRoute();
      const contextWindow = { maxTokens: 300, summarize: () => 'Earlier talk.' };
      const ask = await open({ ai: uiMessageStream({ fetch: route.fetch }), systemPrompt: 'Be brief.', contextWindow });
      for (let turn = 0; turn < 8; turn++) await ask('word '.repeat(40));
      assert.deepEqual([route.errors, route.bodies.length, new Set(route.bodies.map(({ id }) => id)).size], [[], 8, 1]);
      assert.match(route.prompts.at(-1)[0].content[0].text, /^Be brief[^]*Earlier talk/);
    });

    it('gets the id that the app gives', async () => {
      for (const settings of [{ id: 'row-42' }, { body: { id: 'row-42' } }, { body: async () => ({ id: 'row-42' }) }]) {
        const route = stockRoute();
        await (
          await open({ ai: uiMessageStream({ fetch: route.fetch, ...settings }) })
        )('Hello');
        assert.equal(route.bodies[0].id, 'row-42');
      }
    });

    it('is named in an error by the address that was asked, without its key', async () => {
      const fetch = async () => new Response('No key like hunter22', { status: 404 });
      const prepareRequest = () => ({ api: '/api/other', body: {}, headers: { 'x-api-key': 'hunter22' } });
      for (const [settings, message] of [
        [{}, /\(\/api\/chat, status 404\)/],
        [{ prepareRequest }, /\(\/api\/other, status 404\): No key like \[hidden\]/],
      ])
        await assert.rejects((await open({ ai: uiMessageStream({ fetch, ...settings }) }))('Hello'), { message });
    });
  });
}

describe('a route that keeps the chat', () => {
  it('hears of a regeneration and an edit by the ids that it knows', async () => {
    const route = stockRoute();
    const prepareRequest = ({ id, messages, trigger, messageId }) => ({
      body: { id, messages: messages.slice(-1), trigger, messageId },
    });
    const open = opener(route, {}, { prepareRequest });
    await (await open()).send({ text: 'One' });
    const service = await open();
    await service.regenerate();
    const [question] = service.chat().messages();
    await service.edit(question.id, 'Two');
    assert.deepEqual(
      route.bodies.map(({ trigger, messageId, messages }) => [trigger, messageId, messages[0].id]),
      [
        ['submit-message', undefined, question.id],
        ['regenerate-message', 'reply-1', question.id],
        ['submit-message', question.id, service.chat().messages()[0].id],
      ],
    );
  });

  it('gets a request for a summary under another id', async () => {
    const route = stockRoute();
    const service = await opener(route, { contextWindow: { maxTokens: 400, summarize: true } }, { id: 'row-42' })();
    for (let turn = 0; turn < 8; turn++) await service.send({ text: 'word '.repeat(40) });
    const kinds = route.bodies.map(
      (body) => `${/You keep a summary/.test(JSON.stringify(body))} ${body.id === 'row-42'}`,
    );
    assert.deepEqual([new Set(kinds), route.errors], [new Set(['false true', 'true false']), []]);
  });

  it('gets the system role if the app says that it takes one', async () => {
    const route = stockRoute([], { allowSystemInMessages: true });
    await (await opener(route, { systemPrompt: 'Be brief.' }, { systemMessages: true })()).send({ text: 'Hi' });
    assert.deepEqual(
      route.prompts[0].map(({ role }) => role),
      ['system', 'user'],
    );
  });
});

describe("a route's own approvals", () => {
  async function asked(calls = ['refund'], options = {}) {
    const ran = [];
    const toolOf = (name) =>
      tool({ inputSchema: z.object({ order: z.number() }), execute: () => (ran.push(name), `${name} done`) });
    const route = stockRoute([calls], {
      tools: {
        refund: toolOf('refund'),
        cancel: toolOf('cancel'),
        look: toolOf('look'),
        ring: tool({ inputSchema: z.object({}) }),
      },
      toolApproval: { refund: 'user-approval', cancel: 'user-approval' },
      experimental_toolApprovalSecret: 'signs each approval',
    });
    const tools = [defineTool({ name: 'ring', execute: () => (ran.push('ring'), 'rung') })];
    const open = opener(route, { tools, ...options });
    await (await open()).send({ text: 'Refund order 7' });
    return { service: await open(), open, route, ran };
  }

  it('wait through a reload, and run once on the server', async () => {
    const { service, route, ran } = await asked();
    assert.deepEqual(
      [service.pendingApprovals(), service.getSnapshot().status, brief(service), ran],
      [[{ id: 'refund', name: 'refund', args: { order: 7 } }], 'approval', ['<refund>'], []],
    );
    await Promise.all([service.approve('refund'), service.approve('refund')]);
    await service.send({ text: 'Thanks' });
    assert.deepEqual(
      [brief(service), ran, route.errors],
      [['<refund>', 'refund done', 'Answer 2', 'Thanks', 'Answer 3'], ['refund'], []],
    );
    assert.deepEqual(route.bodies.map(statesIn), [[], ['approval-responded'], ['output-available']]);
    assert.deepEqual([route.bodies[1].messageId, route.bodies[2].messages[1].id], ['reply-1', 'reply-1']);
  });

  it('pass on a denial with its reason', async () => {
    const { service, route, ran } = await asked();
    await service.deny('refund', 'Too late');
    await service.send({ text: 'Thanks' });
    assert.deepEqual([brief(service).slice(0, 3), ran, route.errors], [['<refund>', 'denied', 'Answer 2'], [], []]);
    assert.deepEqual(route.bodies.map(statesIn), [[], ['approval-responded'], ['output-denied']]);
    assert.match(JSON.stringify(route.prompts[1]), /Too late/);
  });

  it('go in one request once all are decided, beside calls that need none', async () => {
    const { service, route, ran } = await asked(['look', 'refund', 'ring', 'cancel']);
    await service.approve('refund');
    assert.deepEqual([route.bodies.length, service.pendingApprovals().map(({ id }) => id)], [1, ['cancel']]);
    assert.equal((await service.deny('cancel')).message.content, 'Answer 2');
    assert.deepEqual([ran, route.bodies.length, route.errors], [['look', 'ring', 'refund'], 2, []]);
  });

  it('are set aside by a new question, even if one was approved', async () => {
    const { service, route, ran } = await asked(['refund', 'cancel']);
    await service.approve('refund');
    await service.send({ text: 'Never mind' });
    assert.deepEqual(
      [brief(service), ran, route.errors],
      [['<refund,cancel>', 'cancelled', 'denied', 'Never mind', 'Answer 2'], [], []],
    );
  });

  it('are not sent again after a cut, and resume finds what came of them', async () => {
    const { service, open, route, ran } = await asked();
    route.deliver = cutAt('tool-output-available');
    await assert.rejects(service.approve('refund'), { code: 'AI_CHAT_STREAM_CUT' });
    assert.deepEqual(brief(service), ['<refund>', 'unknown']);
    const reloaded = await open();
    await reloaded.resume();
    assert.deepEqual(brief(reloaded), ['<refund>', 'refund done', 'Answer 2']);
    route.deliver = (text) => text;
    await reloaded.regenerate();
    assert.deepEqual(ran, ['refund']);
  });

  it('are not retried, whatever maxRetries says', async () => {
    const { open, route, ran } = await asked();
    const fetch = (...request) => route.fetch(...request).then(() => new Response('Gateway down', { status: 502 }));
    const service = await open({ ai: uiMessageStream({ fetch, maxRetries: 3 }) });
    await assert.rejects(service.approve('refund'), { status: 502 });
    await (await open()).retry();
    assert.deepEqual([ran, statesIn(route.bodies.at(-1))], [['refund'], ['output-error']]);
  });

  it('are not stored as having run if the stream is cut before the decision', async () => {
    const route = stockRoute([['refund']], {
      tools: { refund: tool({ inputSchema: z.object({}), execute: () => assert.fail('it ran') }) },
      toolApproval: { refund: 'user-approval' },
    });
    route.deliver = cutAt('finish-step');
    const service = await opener(route)();
    await assert.rejects(service.send({ text: 'Refund' }), { code: 'AI_CHAT_STREAM_CUT' });
    assert.deepEqual(brief(service), []);
    await service.resume();
    assert.equal(service.pendingApprovals().length, 1);
  });

  it('do not read as approved in a restored copy', async () => {
    const { service, route, ran } = await asked();
    const copy = await ChatService.create({ ai: uiMessageStream({ fetch: route.fetch }) });
    await copy.chat().restore(service.chat().toJSON());
    await copy.send({ text: 'Well?' });
    assert.deepEqual([statesIn(route.bodies[1]), ran], [['output-error'], []]);
  });

  it('refuse other arguments, and are cancelled under a model that cannot run them', async () => {
    const { service, open, ran } = await asked();
    await assert.rejects(service.approve('refund', { args: { order: 8 } }), /cannot be changed/);
    const fetch = async (_, { body }) => reply(JSON.parse(body), 'Sorry');
    const other = await open({ ai: openAICompatible({ baseURL: 'http://model.test', fetch }) });
    await other.approve('refund');
    assert.deepEqual([brief(other), ran], [['<refund>', 'cancelled', 'Sorry'], []]);
  });
});

describe('resume', () => {
  it("asks at the chat's own address, and changes nothing if there is no reply", async (test) => {
    const route = stockRoute();
    const open = opener(route);
    await (await open()).send({ text: 'Hi' });
    const [service, listener] = [await open(), test.mock.fn()];
    service.subscribe(listener);
    route.replay = undefined;
    assert.equal((await service.resume()).message, null);
    assert.deepEqual([route.asked[1], listener.mock.callCount()], [`GET /api/chat/${route.bodies[0].id}/stream`, 0]);
  });

  it('does not store a reply again that the chat has already', async () => {
    const route = stockRoute();
    const service = await opener(route)();
    await service.send({ text: 'Hi' });
    assert.equal((await service.resume()).message, null);
    await service.chat().user('This one never left');
    assert.equal((await service.resume()).message, null);
    assert.deepEqual(brief(service), ['Answer 1', 'This one never left']);
  });

  const LEFT = {
    'is on another branch': async (service, [question, answer]) => {
      await service.edit(question.id, 'Other');
      await service.switchBranch(answer.id);
    },
    'was erased': async (service) => {
      await service.send({ text: 'Secret' });
      for (const { id } of service.chat().messages().slice(2)) await service.erase(id);
    },
    'was erased in mid-reply': async (service, _, route) => {
      route.deliver = cutAt('text-end');
      await assert.rejects(service.send({ text: 'Secret' }));
      await service.erase(service.chat().messages()[2].id);
    },
    'was cleared': (service) => service.chat().clear(),
    'was followed by one that never arrived': async (service, _, route) => {
      route.deliver = cutAt('text-end');
      await assert.rejects(service.send({ text: 'Cats?' }));
      await service.chat().user('Dogs?');
    },
  };
  for (const [name, leave] of Object.entries(LEFT)) {
    it(`takes no reply whose question ${name}`, async () => {
      const route = stockRoute();
      const open = opener(route);
      const service = await open();
      await service.send({ text: 'Hi' });
      await leave(service, service.chat().messages(), route);
      const before = brief(service);
      for (const tab of [service, await open()])
        assert.deepEqual([(await tab.resume()).message, brief(tab)], [null, before]);
    });
  }

  for (const [way, expected] of Object.entries({ regenerate: 'Answer 2', continue: 'Answer 1Answer 2' })) {
    it(`finishes a cut ${way} as another version, with or without text before the cut`, async () => {
      for (const type of ['text-start', 'text-end']) {
        const route = stockRoute();
        const open = opener(route);
        await (await open()).send({ text: 'Hi' });
        route.deliver = cutAt(type);
        await assert.rejects((await open())[way]());
        const service = await open();
        await service.resume();
        assert.deepEqual(brief(service), [expected]);
      }
    });
  }

  it('keeps the results that the chat has in view, if the replay is cut before them', async () => {
    const route = stockRoute([['look']], {
      tools: { look: tool({ inputSchema: z.object({}), execute: () => 'Seen' }) },
    });
    route.deliver = cutAt('text-end');
    const open = opener(route);
    await assert.rejects((await open()).send({ text: 'Hi' }));
    const whole = route.replay;
    route.replay = cutAt('tool-output-available')(whole);
    await assert.rejects((await open()).resume(), { code: 'AI_CHAT_STREAM_CUT' });
    const service = await open();
    assert.deepEqual(brief(service), ['<look>', 'Seen', 'Answer 2…']);
    route.replay = whole;
    await service.resume();
    assert.deepEqual(brief(service), ['<look>', 'Seen', 'Answer 2']);
  });

  it('is read by only one of two tabs', async () => {
    const route = stockRoute();
    route.deliver = cutAt('text-end');
    const open = opener(route);
    await assert.rejects((await open()).send({ text: 'Hi' }));
    const tabs = [await open(), await open()];
    const results = await Promise.all(tabs.map((tab) => tab.resume()));
    assert.deepEqual(
      results.flatMap(({ message }) => message?.content ?? []),
      ['Answer 1'],
    );
    await eventually(() => tabs.map(brief), [['Answer 1'], ['Answer 1']]);
  });

  it('refuses a stream that begins in the middle, and keeps what the chat has', async () => {
    const route = stockRoute();
    route.deliver = cutAt('text-end');
    const service = await opener(route)();
    await assert.rejects(service.send({ text: 'Hi' }));
    route.replay = route.replay.slice(cutAt('text-delta')(route.replay).length);
    await assert.rejects(service.resume(), /from its start/);
    assert.deepEqual(brief(service), ['Answer 1…']);
  });

  it('asks no model that is not a remote agent', async () => {
    const ai = openAICompatible({ baseURL: 'http://model.test', fetch: () => assert.fail('it asked') });
    for (const provider of [{ ai }, { chat: () => assert.fail('it asked') }]) {
      const service = await ChatService.create(provider);
      await service.chat().user('Hi');
      assert.equal((await service.resume()).message, null);
    }
  });
});

describe('reset-step', () => {
  it('leaves nothing of its step in the file, not even a checkpoint or a result', async () => {
    const storage = memory();
    const file = async () => (await storage.readFile('chats', 'a.jsonl')).text();
    const text = (id, delta) => [
      { type: 'text-start', id },
      { type: 'text-delta', id, delta },
    ];
    async function* chunks() {
      yield* [{ type: 'start-step' }, ...text('a', 'Kept.'), { type: 'text-end', id: 'a' }, { type: 'start-step' }];
      yield { type: 'tool-input-available', toolCallId: 'c', toolName: 'look', input: {} };
      yield* [{ type: 'tool-output-available', toolCallId: 'c', output: 'WRONG result' }, ...text('b', 'WRONG text')];
      await eventually(async () => (await file()).includes('WRONG text'), true);
      yield* [{ type: 'reset-step' }, ...text('c', 'Right.'), { type: 'finish' }];
    }
    const encode = new TransformStream({
      transform: (chunk, out) => out.enqueue(Buffer.from(`data: ${JSON.stringify(chunk)}\n\n`)),
    });
    const ai = uiMessageStream({ fetch: async () => new Response(ReadableStream.from(chunks()).pipeThrough(encode)) });
    const open = () => ChatService.create({ ai, storage, chatFileName: 'a.jsonl' });
    await (await open()).send({ text: 'Go' });
    assert.deepEqual(brief(await open()), ['Kept.\n\nRight.']);
    assert.doesNotMatch(await file(), /WRONG/);
  });
});

describe('an imported chat', () => {
  it('goes back to its route under the ids that the route knows', async () => {
    const [chat] = JSON.parse(readFileSync(new URL('../fixtures/exports/ai-sdk-chats.json', import.meta.url), 'utf8'));
    chat.messages
      .at(-1)
      .parts.push({ type: 'tool-harbour.tide', toolCallId: 'call-3', state: 'output-available', input: {}, output: 9 });
    chat.messages.push({ id: 'long-a3', role: 'assistant', parts: [{ type: 'text', text: 'More' }] });
    const [route, storage] = [stockRoute(), memory()];
    const { imported } = await new ChatLibrary(storage).import(new Blob([JSON.stringify(chat)]));
    const service = await ChatService.create({
      ai: uiMessageStream({ fetch: route.fetch }),
      storage,
      chatFileName: imported[0],
    });
    await service.send({ text: 'And now?' });

    const [{ id, messages }] = route.bodies;
    const idsOf = (list) =>
      list.map(({ id, parts }) => [
        id,
        ...parts.filter((part) => part.toolCallId).map(({ type, toolCallId }) => type + toolCallId),
      ]);
    assert.deepEqual([id, idsOf(messages.slice(0, -1)), route.errors], [chat.id, idsOf(chat.messages), []]);
    assert.equal(messages.at(-3).parts.find(({ toolCallId }) => toolCallId).output, 9);
    const dataOf = ({ metadata, parts }) => [metadata, parts.filter(({ type }) => type.startsWith('data-'))];
    assert.deepEqual(messages.slice(0, -1).map(dataOf), chat.messages.map(dataOf));
  });
});
