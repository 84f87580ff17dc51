// What real servers send, through each way that a service has of reaching one.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { describe, it } from 'node:test';
import { ChatService, OpenAIChatService, openAICompatible } from 'chatkeep';
import OpenAI from 'openai';
import {
  ask,
  assertValidRequest,
  lines,
  mockFetch,
  newConfig,
  newGate,
  newTool,
  openAIConfig,
  results,
  text,
  toChunk,
} from './support/service.js';

const DIRECTORY = new URL('../fixtures/wire/', import.meta.url);
const options = (fetch) => ({ baseURL: 'http://localhost/v1', apiKey: 'sk-made-up', fetch, maxRetries: 0 });

class Relaying extends OpenAIChatService {
  async *createStream(signal) {
    yield* super.createStream(signal);
  }
}

const WAYS = {
  'the openai client': (fetch) => new OpenAIChatService(new OpenAI(options(fetch)), openAIConfig(), newConfig()),
  'super.createStream': (fetch) => new Relaying(new OpenAI(options(fetch)), openAIConfig(), newConfig()),
  'our transport': (fetch) =>
    ChatService.create({ ai: openAICompatible({ ...options(fetch), model: 'm' }), files: {} }),
  'a wrapper of our transport'(fetch) {
    const ai = openAICompatible({ ...options(fetch), model: 'm' });
    return ChatService.create({
      ai: { fetchRequest: ai.fetchRequest, streamRequest: (request) => ai.streamRequest(request) },
      files: {},
    });
  },
};

function assertIncludes(actual, expected) {
  if (typeof expected !== 'object') return assert.equal(actual, expected);
  for (const [key, value] of Object.entries(expected)) assertIncludes(actual?.[key], value);
}

for (const [way, connect] of Object.entries(WAYS)) {
  describe(way, () => {
    for (const name of readdirSync(DIRECTORY)) {
      it(name, async () => {
        const { body, status, headers, expect } = JSON.parse(readFileSync(new URL(name, DIRECTORY), 'utf8'));
        const { fetch, requests } = mockFetch([() => new Response(body, { status, headers })]);
        const [service, ran] = [await connect(fetch), []];
        for (const tool of ['get_tide', 'save_note', 'list_ports']) {
          service
            .tools()
            .add(
              newTool(
                tool,
                (args, { callId }) => (ran.push({ id: callId, name: tool, arguments: args }), { result: 'Low' }),
              ),
            );
        }

        // The public transport rejects bad arguments, so a wrapper has no call to pass on.
        if (name === 'tool-arguments-cut-off.json' && !way.includes('wrapper')) {
          await ask(service);
          assert.match(results(service)[0].content, /^Error: .*not valid JSON/);
          assert.deepEqual(ran, []);
          return assertValidRequest(requests[1].body);
        }
        if (expect.error) {
          const error = await ask(service).then(
            () => assert.fail('it resolved'),
            (thrown) => thrown,
          );
          assert.ok(error instanceof OpenAI.APIError || error.code.startsWith('AI_CHAT_'), error);
          if (expect.error.status) assert.equal(error.status, expect.error.status);
          // For a bad status, the client's own error passes through.
          if (expect.error.mentions && !(error instanceof OpenAI.APIError))
            assert.match(error.message, new RegExp(expect.error.mentions));
          return assert.deepEqual([lines(service), ran], [['user: Hi'], []]);
        }

        await ask(service);
        const { content, reasoning = '', finishReason, toolCalls, echo } = expect;
        assertIncludes(service.stream().summary()[0], {
          content,
          reasoning,
          toolCallCount: toolCalls.length,
          ...(finishReason && { finishReason }),
        });
        assert.equal(
          service
            .chat()
            .messages()
            .find(({ role }) => role === 'assistant').content,
          content,
        );
        assert.deepEqual(
          ran,
          toolCalls.map((made, at) => ({ id: ran[at]?.id, ...made })),
        );
        assert.equal(requests.length, toolCalls.length > 0 ? 2 : 1);
        for (const request of requests) assertValidRequest(request.body);
        if (echo) assertIncludes(requests[1].body.messages[1], echo);
      });
    }

    for (const when of ['before the headers', 'mid-stream']) {
      it(`is interrupted ${when}, and resends`, async () => {
        const gate = newGate();
        let aborted;
        function hang({ signal }) {
          aborted = new Promise((resolve) => signal.addEventListener('abort', resolve));
          const failed = () => aborted.then(() => Promise.reject(signal.reason));
          if (when !== 'mid-stream') return (gate(), failed());
          const start = (stream) =>
            stream.enqueue(new TextEncoder().encode(`data: ${JSON.stringify(toChunk(text('Half')))}\n\n`));
          return new Response(new ReadableStream({ start, pull: failed }), {
            headers: { 'content-type': 'text/event-stream' },
          });
        }
        const service = await connect(mockFetch([hang]).fetch);
        service.stream().hook().chunks('content').do(gate);
        const sent = ask(service);
        await gate.reached;
        service.interrupt(true);
        await Promise.all([sent, aborted]);
        assert.deepEqual(lines(service), ['user: Hi', 'assistant: ok']);
      });
    }
  });
}
