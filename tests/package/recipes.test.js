// Runs the code of docs/recipes.md as it stands there. Next.js has a file of its own.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { createUIMessageStream, pipeUIMessageStreamToResponse } from 'ai';
import { ChatService, DBOPFS, openAICompatible } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { build } from 'esbuild';
import { inProject } from '../../scripts/paths.js';
import {
  brief,
  call,
  calls,
  finish,
  mockClient,
  mockFetch,
  newGate,
  newTool,
  says,
  text,
} from '../node/support/service.js';
import { refusal } from '../node/support/stored-service.js';
import { useChromium } from '../support/chromium.js';
import { serveSiteFor } from '../support/site.js';
import { runIn } from './install.js';
import { programsUnder } from './manual.js';

/** Inside the package, so that `chatkeep` is found through its own `exports`. */
async function fileOf(heading, alias) {
  const [[contents], outfile] = [
    programsUnder('docs/recipes.md', heading),
    inProject('target/recipes', `${heading.replace(/\W/g, '-')}.js`),
  ];
  await build({
    stdin: { contents, resolveDir: inProject('tests') },
    outfile,
    bundle: true,
    format: 'esm',
    external: ['chatkeep', 'node:*', '@opentelemetry/api'],
    alias,
    tsconfigRaw: {},
  });
  return outfile;
}

function scripted(replies) {
  const { fetch, requests } = mockFetch(replies);
  return { ai: openAICompatible({ baseURL: 'http://model.test', model: 'm', fetch }), requests };
}

const costing = (reply, tokens) => [...reply, { choices: [], usage: { prompt_tokens: tokens, completion_tokens: 1 } }];
const calling = (name, args) => [call('c', name, JSON.stringify(args)), finish('tool_calls')];

describe('the recipe', () => {
  it('for retrieval sends the notes, and stores only their sources', async () => {
    const [{ openAssistant }, { ai, requests }] = [
      await import(await fileOf('Retrieval')),
      scripted([says('At nine')]),
    ];
    const service = await openAssistant(ai, (query) => [{ title: 'Tides', url: 'notes:1', text: `On ${query}` }]);
    const { message } = await service.send({ text: 'high water' });
    assert.match(brief(requests[0].body.messages).join(), /# Tides\nOn high water[^]*high water$/);
    assert.deepEqual(
      [message.sources, brief(service.chat().messages())],
      [[{ title: 'Tides', url: 'notes:1' }], ['user: high water', 'assistant: At nine']],
    );
  });

  it('for recall sends passages from all but the private chats, and links to them', async () => {
    const [{ openWithRecall, sourceLinks }, storage] = [
      await import(await fileOf('Recall')),
      new DBOPFS({ backend: 'memory' }),
    ];
    for (const chatFileName of ['boat', 'diary'])
      await (
        await ChatService.create({ chat: assert.fail, storage, chatFileName })
      )
        .chat()
        .user(`The ${chatFileName} is blue`);
    const library = new ChatLibrary(storage);
    await library.update('diary', { metadata: { private: true } });
    const { ai, requests } = scripted([[call('c', 'recall', '{"query":"What is blue?"}'), finish('tool_calls')]]);
    const service = await openWithRecall(ai, storage, 'today');
    await service.send({ text: 'What is blue?' });
    assert.deepEqual(requests[1].body.messages.at(-1).content.match(/The \w+ is blue/g), [
      'The boat is blue',
      'The boat is blue',
    ]);
    assert.deepEqual(sourceLinks(service), [`#name=boat&messageId=${(await library.read('boat')).messages[0].id}`]);
  });

  it('for structured output shows the list as it grows, and gives it whole', async () => {
    const { packingList } = await import(await fileOf('Structured output', { zod: 'zod4' }));
    // A client gives one chunk at a time, where the mock server's would all come in one read.
    const [ai, shown] = [mockClient([[text('{"items":["boots"'), text(',"map"]}'), finish('stop')]]), []];
    assert.deepEqual(
      await packingList(await ChatService.create({ ai }), (output) => shown.push(JSON.stringify(output))),
      ['boots', 'map'],
    );
    assert.ok(shown.includes('{"items":["boots"]}'), shown.join());
  });

  it('for a budget stops a turn, lets it go on, and ends the chat', async (test) => {
    const { openWithBudget, ask } = await import(await fileOf('A budget'));
    const { ai, requests } = scripted([costing(calls('t'), 60), costing(calls('t'), 60), costing(says('Low'), 60)]);
    const service = await openWithBudget({ ai, tools: [newTool('t')] }, { perTurn: 100, perChat: 150 });
    const mayGoOn = test.mock.fn(() => requests.length === 2);
    assert.deepEqual([(await ask(service, 'Tide?', mayGoOn)).content, mayGoOn.mock.callCount()], ['Low', 1]);
    await assert.rejects(ask(service, 'And then?'), /used its budget/);
    assert.equal(requests.length, 3);
  });

  it('for a hand-off changes the prompt and tools, also after a reload', async () => {
    const { openDesk } = await import(await fileOf('A hand-off'));
    const { ai, requests } = scripted([calling('hand_off', { agent: 'billing' })]);
    const options = { ai, storage: new DBOPFS({ backend: 'memory' }), chatFileName: 'desk' };
    for (const words of ['My bill is wrong', 'Thanks'])
      await (await openDesk(options, newTool('refund'))).send({ text: words });
    assert.deepEqual(
      requests.map(({ body }) => [body.messages[0].content.split(' ')[0], body.tools.length]),
      [
        ['Greet', 1],
        ['Answer', 2],
        ['Answer', 2],
      ],
    );
  });

  it('for a sub-agent gives only its answer, and stops with the outer turn', async () => {
    const [{ researcher }, gate] = [await import(await fileOf('A sub-agent as a tool', { zod: 'zod4' })), newGate()];
    let innerSignal;
    const inner = scripted([calls('t'), says('Spring tides'), ({ signal }) => ((innerSignal = signal), gate())]);
    const asking = calling('research', { question: 'Why so high?' });
    const service = await ChatService.create({
      ai: scripted([asking, says('The moon'), asking]).ai,
      tools: [researcher(inner.ai, [newTool('t')])],
    });
    await service.send({ text: 'Tide?' });
    assert.deepEqual(brief(service.chat().messages()).slice(2), ['tool: Spring tides', 'assistant: The moon']);
    await Promise.all([service.send({ text: 'Again' }), gate.reached.then(() => service.interrupt())]);
    assert.equal(innerSignal.aborted, true);
  });

  it("for a title asks the chat's own model, and leaves the chat alone", async () => {
    const { writeTitle } = await import(await fileOf('A model-written title', { zod: 'zod4' }));
    const [{ ai, requests }, storage] = [
      scripted([says('At nine'), says('{"title":"High tide"}')]),
      new DBOPFS({ backend: 'memory' }),
    ];
    const [model, library] = [{ ai, request: { model: 'private' } }, new ChatLibrary(storage)];
    const service = await ChatService.create({ ...model, storage, chatFileName: 'a.jsonl' });
    await service.send({ text: 'Tide?' });
    await writeTitle(model, service, library);
    assert.deepEqual([(await library.list())[0].title, service.chat().messages().length], ['High tide', 2]);
    assert.deepEqual([requests[1].body.model, requests[1].body.messages[1].content], ['private', 'Tide?\n\nAt nine']);
  });

  it("for tracing gives OpenTelemetry's SDK a span for each request and tool", async () => {
    const [{ tracing }, exporter] = [
      await import(await fileOf('Tracing with OpenTelemetry')),
      new InMemorySpanExporter(),
    ];
    const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
    const { ai } = scripted([costing(calls('t'), 9), refusal]);
    const service = await ChatService.create({
      ai,
      tools: [newTool('t')],
      onEvent: tracing(provider.getTracer('test')),
    });
    await assert.rejects(service.send({ text: 'Tide?' }));
    await provider.forceFlush();
    assert.deepEqual(
      exporter
        .getFinishedSpans()
        .map(({ name, attributes, status }) => [
          name,
          attributes['gen_ai.usage.input_tokens'],
          attributes['error.type'],
          status.code,
        ]),
      [
        ['chat m', 9, undefined, 0],
        ['execute_tool t', undefined, undefined, 0],
        ['chat m', undefined, 'AI_CHAT_AUTHENTICATION', 2],
      ],
    );
  });

  it('for keeping a back end signs in, and stores what the route did', async (test) => {
    const tokens = [];
    const chunks = [
      { type: 'tool-input-available', toolCallId: 'c1', toolName: 'tide', input: {} },
      { type: 'tool-output-available', toolCallId: 'c1', output: 'Low' },
      ...[{ type: 'text-start' }, { type: 'text-delta', delta: 'It is low' }, { type: 'text-end' }].map((chunk) => ({
        ...chunk,
        id: 't',
      })),
      { type: 'finish' },
    ];
    function route(request, response) {
      tokens.push(request.headers.authorization);
      pipeUIMessageStreamToResponse({
        response,
        stream: createUIMessageStream({ execute: ({ writer }) => chunks.forEach((chunk) => writer.write(chunk)) }),
      });
    }
    const [{ openChat }, url] = [
      await import(await fileOf('Keeping a back end')),
      await serveSiteFor(test, { routes: { '/api/chat': route } }),
    ];
    const [storage, open] = [
      new DBOPFS({ backend: 'memory' }),
      () => openChat(`${url}/api/chat`, async () => 'abc', storage),
    ];
    await (await open()).send({ text: 'Tide?' });
    assert.deepEqual(
      [
        tokens,
        (await open())
          .chat()
          .messages()
          .map(({ content }) => content),
      ],
      [['Bearer abc'], ['Tide?', '', 'Low', 'It is low']],
    );
  });

  it('for a model on the device reports the download, and asks the engine', async (test) => {
    globalThis.standInEngine = mockClient([says('Offline')]);
    test.after(() => delete globalThis.standInEngine);
    const [{ openOffline }, reports] = [
      await import(await fileOf('A model on the device', { '@mlc-ai/web-llm': inProject('tests/package/web-llm.js') })),
      [],
    ];
    const { message } = await (await openOffline((report) => reports.push(report))).send({ text: 'Hi' });
    assert.deepEqual([reports, message.content], [[{ progress: 1 }], 'Offline']);
  });

  it('for testing an app passes', async () => {
    const printed = await runIn(
      inProject(),
      [process.execPath, '--test-reporter=tap', await fileOf('Testing an app')],
      { NODE_TEST_CONTEXT: undefined },
    );
    assert.match(printed, /# pass 1\n# fail 0/);
  });

  describe('for signing out', () => {
    const { openPage } = useChromium({ routes: { '/recipes': inProject('target/recipes') } });

    it("leaves nothing of that user's, even in mid-reply, and all of another's", async (test) => {
      await fileOf('Signing out');
      const left = await (
        await openPage(test)
      ).evaluate(async () => {
        const [{ ChatService, DBOPFS }, { optionsOf, signOut }, { readOrigin }] = await Promise.all(
          ['chatkeep', '/recipes/Signing-out.js', '/raw-store.js'].map((name) => import(name)),
        );
        const open = (user, chat) =>
          ChatService.create({ chat, storage: new DBOPFS(optionsOf(user)), chatFileName: 'a.jsonl' });
        await (await open('2', () => ({ message: { content: 'Kept' } }))).send({ text: 'Hi' });
        const asked = Promise.withResolvers();
        const service = await open('1', () => new Promise(asked.resolve));
        const sending = service.send({ text: 'Secret' }).catch(() => undefined);
        await asked.promise;
        await signOut('1', [service]);
        await sending;
        return Object.values((await readOrigin()).files)
          .map((file) => new TextDecoder().decode(file))
          .join();
      });
      assert.deepEqual([left.includes('Secret'), left.includes('Kept')], [false, true]);
    });
  });
});
