// Back ends made with the protocols' own packages, on loopback.
import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { describe, it } from 'node:test';
import { RunAgentInputSchema } from '@ag-ui/core/schemas';
import { EventEncoder } from '@ag-ui/encoder';
import {
  convertToModelMessages,
  createUIMessageStream,
  pipeUIMessageStreamToResponse,
  stepCountIs,
  streamText,
  tool,
  validateUIMessages,
} from 'ai';
import { ChatService, DBOPFS, defineTool } from 'chatkeep';
import { agUI } from 'chatkeep/ag-ui';
import { uiMessageStream } from 'chatkeep/ai-sdk';
import { z } from 'zod4';
import { serveSiteFor } from '../support/site.js';

// Each back end answers a question with `Low`, after `tide` if that is asked for, and leaves `book` to the client.
// With `fail` or `cut`, it stops after `Lo`.

function aiSdkBackEnd(ran) {
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 2 } };
  const finish = (unified) => ({ type: 'finish', finishReason: { unified, raw: unified }, usage });
  async function doStream({ prompt }) {
    const asked = prompt.at(-1).role === 'user' ? prompt.at(-1).content[0].text : '';
    const said = (...more) => [{ type: 'text-start', id: 't' }, { type: 'text-delta', id: 't', delta: 'Lo' }, ...more];
    const parts = ['tide', 'book'].includes(asked)
      ? [
          { type: 'tool-call', toolCallId: `${asked}_${prompt.length}`, toolName: asked, input: '{"port":"Kelp"}' },
          finish('tool-calls'),
        ]
      : asked === 'fail'
        ? said({ type: 'error', error: new Error('The gauge is down') })
        : said(
            { type: 'text-delta', id: 't', delta: 'w' },
            { type: 'text-end', id: 't' },
            { type: 'source', sourceType: 'url', id: 's', url: 'https://tides.test/', title: 'Tides' },
            finish('stop'),
          );
    return {
      stream:
        asked === 'cut'
          ? new ReadableStream({ start: (stream) => said().forEach((part) => stream.enqueue(part)) })
          : ReadableStream.from(parts),
    };
  }
  const inputSchema = z.object({ port: z.string() });
  const tools = {
    tide: tool({ inputSchema, execute: ({ port }) => (ran.push(port), { metres: 2 }) }),
    book: tool({ inputSchema }),
  };
  return async (body, response) => {
    const messages = await convertToModelMessages(await validateUIMessages({ messages: body.messages, tools }));
    const model = { specificationVersion: 'v4', provider: 'own', modelId: 'gauge', supportedUrls: {}, doStream };
    const result = streamText({ model, messages, tools, stopWhen: stepCountIs(5), onError() {} });
    const messageMetadata = ({ part }) =>
      part.type === 'finish' ? { model: 'gauge', usage: part.totalUsage } : undefined;
    const stream = createUIMessageStream({
      execute({ writer }) {
        writer.write({ type: 'data-weather', data: { wind: 3 } });
        writer.merge(
          result.toUIMessageStream({ sendSources: true, messageMetadata, onError: (error) => error.message }),
        );
      },
    });
    pipeUIMessageStreamToResponse({ response, stream });
  };
}

function agUIBackEnd(ran) {
  return (body, response) => {
    const { threadId, runId, messages } = RunAgentInputSchema.parse(body);
    const encoder = new EventEncoder();
    const emit = (type, fields) => response.write(encoder.encode({ type, ...fields }));
    const [asked, messageId] = [messages.at(-1).role === 'user' ? messages.at(-1).content : '', `m${messages.length}`];
    response.writeHead(200, { 'content-type': encoder.getContentType() });
    emit('RUN_STARTED', { threadId, runId });
    emit('CUSTOM', { name: 'data-weather', value: { wind: 3 } });
    const toolCallId = `${asked}_${messages.length}`;
    if (['tide', 'book'].includes(asked))
      emit('TOOL_CALL_CHUNK', { toolCallId, toolCallName: asked, delta: '{"port":"Kelp"}' });
    if (asked === 'tide')
      emit('TOOL_CALL_RESULT', { messageId: 'result', toolCallId, content: (ran.push('Kelp'), '{"metres":2}') });
    if (asked !== 'book') emit('TEXT_MESSAGE_CHUNK', { messageId, role: 'assistant', delta: 'Lo' });
    if (asked === 'cut') return;
    if (asked === 'fail') emit('RUN_ERROR', { message: 'The gauge is down' });
    else {
      if (asked !== 'book') emit('TEXT_MESSAGE_CHUNK', { messageId, delta: 'w' });
      emit('CUSTOM', { name: 'source', value: { url: 'https://tides.test/', title: 'Tides' } });
      emit('RUN_FINISHED', {
        threadId,
        runId,
        usage: [{ model: 'gauge', inputTokens: asked === 'tide' ? 20 : 10, outputTokens: asked === 'tide' ? 4 : 2 }],
      });
    }
    response.end();
  };
}

const PROTOCOLS = {
  uiMessageStream: [aiSdkBackEnd, (api, options) => uiMessageStream({ api, ...options })],
  agUI: [agUIBackEnd, (url, options) => agUI({ url, ...options })],
};

const brief = (service) =>
  service
    .getSnapshot()
    .messages.map(
      ({ role, content, tool_calls, interrupted }) =>
        `${role}: ${tool_calls?.[0].function.name ?? content}${interrupted ? '…' : ''}`,
    );

for (const [name, [backEnd, adapter]] of Object.entries(PROTOCOLS)) {
  describe(name, () => {
    async function open(test) {
      const [ranThere, ranHere, requests] = [[], [], []];
      const answer = backEnd(ranThere);
      async function handle(request, response) {
        const body = await json(request);
        requests.push({ body, response });
        if (request.headers.authorization !== 'Bearer key') response.writeHead(401).end('Sign in first');
        else await answer(body, response);
      }
      const url = `${await serveSiteFor(test, { routes: { '/agent': handle } })}/agent`;
      const tools = ['tide', 'book'].map((tool) =>
        defineTool({ name: tool, needsApproval: tool === 'book', execute: () => (ranHere.push(tool), 'Booked') }),
      );
      const storage = new DBOPFS({ backend: 'memory' });
      const reopen = (headers = async () => ({ authorization: 'Bearer key' })) =>
        ChatService.create({ ai: adapter(url, { headers }), tools, storage, chatFileName: 'a.jsonl' });
      return { service: await reopen(), reopen, ranThere, ranHere, requests };
    }

    it("stores the server's calls in order with their results, and never runs them here", async (test) => {
      const { service, reopen, ranThere, ranHere, requests } = await open(test);
      await service.send({ text: 'tide' });
      const reloaded = await reopen();
      assert.deepEqual(brief(reloaded), ['user: tide', 'assistant: tide', 'tool: {"metres":2}', 'assistant: Low']);
      const [, called, result, answer] = reloaded.chat().messages();
      assert.deepEqual(
        [called.parts, result.name, result.data],
        [[{ type: 'data-weather', data: { wind: 3 } }], 'tide', { metres: 2 }],
      );
      assert.deepEqual(
        [answer.sources[0].url, answer.model, answer.usage.inputTokens],
        ['https://tides.test/', 'gauge', 20],
      );

      assert.equal((await reloaded.send({ text: 'Again' })).message.content, 'Low');
      assert.deepEqual([ranThere, ranHere, requests.length], [['Kelp'], [], 2]);
      assert.match(JSON.stringify(requests[1].body.messages), /metres/);
      assert.equal(new Set(requests.map(({ body }) => body.id ?? body.threadId)).size, 1);
    });

    it('takes a call that is left to the client through approval, after a reload too', async (test) => {
      const { service, reopen, ranHere, requests } = await open(test);
      await service.send({ text: 'book' });
      const reloaded = await reopen();
      assert.deepEqual([reloaded.pendingApprovals()[0].args, ranHere], [{ port: 'Kelp' }, []]);
      await reloaded.approve(reloaded.pendingApprovals()[0].id);
      assert.deepEqual(
        [brief(reloaded), ranHere],
        [['user: book', 'assistant: book', 'tool: Booked', 'assistant: Low'], ['book']],
      );
      assert.match(JSON.stringify(requests[1].body.messages), /Booked/);
    });

    it('reports an error in mid-stream, keeps what came, and goes on', async (test) => {
      const { service, requests } = await open(test);
      await assert.rejects(service.send({ text: 'fail' }), {
        code: 'AI_CHAT_SERVER_ERROR',
        message: /The gauge is down/,
      });
      assert.deepEqual([brief(service), requests.length], [['user: fail', 'assistant: Lo…'], 1]);
      assert.equal((await service.send({ text: 'Again' })).message.content, 'Low');
    });

    for (const how of ['destroy', 'end']) {
      it(`reports a stream that is cut by ${how}`, async (test) => {
        const { service, requests } = await open(test);
        const stop = service.subscribe(
          () => service.getSnapshot().draft?.content === 'Lo' && (stop(), requests[0].response[how]()),
        );
        await assert.rejects(service.send({ text: 'cut' }), { code: 'AI_CHAT_STREAM_CUT' });
        assert.deepEqual([brief(service), requests.length], [['user: cut', 'assistant: Lo…'], 1]);
      });
    }

    it('gives a refusal its code', async (test) => {
      const { reopen } = await open(test);
      await assert.rejects((await reopen({})).send({ text: 'Hi' }), {
        code: 'AI_CHAT_AUTHENTICATION',
        status: 401,
        detail: 'Sign in first',
      });
    });
  });
}

describe('a back end that may have acted', () => {
  const call = (toolName) =>
    `data: ${JSON.stringify({ type: 'tool-input-available', toolCallId: toolName, toolName, input: {} })}\n\n`;

  it('is not asked again after an error of its own', async (test) => {
    const fetch = test.mock.fn(async () => new Response('Down', { status: 500 }));
    const service = await ChatService.create({ ai: uiMessageStream({ api: 'http://agent.test/', fetch }) });
    await service.chat().user('Look', { attachments: [new File(['High at nine'], 'a.txt')] });
    await service.chat().assistant('Seen');
    await assert.rejects(service.send({ text: 'Pay' }), { code: 'AI_CHAT_SERVER_ERROR' });
    assert.equal(fetch.mock.callCount(), 1);
  });

  it('has its call stored as unknown if the stream is cut, and a call of ours left out', async () => {
    const fetch = async () => new Response(call('pay') + call('book'));
    const tools = [defineTool({ name: 'book', execute: () => assert.fail('it ran') })];
    const service = await ChatService.create({ ai: uiMessageStream({ api: 'http://agent.test/', fetch }), tools });
    await assert.rejects(service.send({ text: 'Pay' }), { code: 'AI_CHAT_STREAM_CUT' });
    const [, reply, ...results] = service.getSnapshot().messages;
    assert.deepEqual(
      [reply.tool_calls.map(({ id }) => id), results.map(({ outcome }) => outcome)],
      [['pay'], ['unknown']],
    );
  });
});
