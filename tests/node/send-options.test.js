import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, chatFromJSON, checkAttachment, defineTool } from 'chatkeep';
import { z } from 'zod4';
import { brief, calls, finish, lines, never, newGate, newTool, says, text } from './support/service.js';
import { open } from './support/stored-service.js';

describe('send with options', () => {
  it("records the reply's model, usage, finish reason and sources", async () => {
    const cited = {
      choices: [
        {
          delta: {
            annotations: [{ type: 'url_citation', url_citation: { url: 'https://tides.test/', title: 'Tides' } }],
          },
        },
      ],
    };
    const usage = {
      prompt_tokens: 9,
      completion_tokens: 4,
      prompt_tokens_details: { cached_tokens: 3 },
      completion_tokens_details: { reasoning_tokens: 2 },
    };
    const { service, reopen } = await open([
      [text('Low'), cited, finish('length'), { model: 'm-2026', choices: [], usage }],
    ]);
    const { message } = await service.send({ text: 'Tide?' });
    assert.deepEqual((await reopen()).chat().messages()[1], message);
    const { model, finishReason, sources } = message;
    assert.deepEqual(
      [model, finishReason, sources],
      ['m-2026', 'length', [{ url: 'https://tides.test/', title: 'Tides' }]],
    );
    assert.deepEqual(message.usage, { inputTokens: 9, outputTokens: 4, cachedTokens: 3, reasoningTokens: 2 });
  });

  it('lays its request over that of the service, for this send alone', async () => {
    const { service, bodies } = await open([], { request: { temperature: 1, seed: 7 } });
    await service.send({ text: 'One', request: { model: 'other', temperature: 0 } });
    await service.send({ text: 'Two' });
    assert.deepEqual(
      bodies().map(({ model, temperature, seed }) => [model, temperature, seed]),
      [
        ['other', 0, 7],
        ['m', 1, 7],
      ],
    );
  });

  it('goes on where it began after an approval or a cut, also after a reload, and stores no other option', async () => {
    const tools = [defineTool({ name: 'book', needsApproval: true, execute: () => 'Booked' })];
    const { service, reopen, bodies } = await open([calls('book'), [text('Do'), finish('length')]], { tools });
    await service.send({ text: 'Book', request: { model: 'private', store: false, user: 'token' } });
    await (await reopen()).approve('c0');
    await (await reopen()).continue();
    assert.deepEqual(
      bodies().map(({ model, store, user }) => [model, store, user]),
      [['private', false, 'token'], ...Array(2).fill(['private', false, undefined])],
    );
  });

  it('has no reply if its question is erased while it waits, and refuses a blank one', async () => {
    const gate = newGate();
    const service = await ChatService.create({ chat: () => gate().then(() => ({ message: { content: 'Hello' } })) });
    const sends = [service.send({ text: 'Hi' }), service.send({ text: 'Oops' })];
    await service.erase(service.getSnapshot().queued[0].id);
    gate.open();
    assert.deepEqual(
      (await Promise.all(sends)).map(({ message }) => message?.content ?? null),
      ['Hello', null],
    );
    await assert.rejects(service.send({ text: ' ' }), { name: 'TypeError', message: /blank/ });
    assert.equal(service.chat().messages().length, 2);
  });

  it('gives a summary the words beside an attachment', async () => {
    const { service, bodies } = await open([], { contextWindow: { maxTokens: 1500, summarize: true } });
    await service.send({ text: 'My locker is 4711', attachments: [new File(['GIF89a'], 'door.gif')] });
    const summaryRequest = () => bodies().find(({ messages }) => messages[0].content.includes?.('You keep a summary'));
    for (let turn = 0; turn < 4 && !summaryRequest(); turn += 1) await service.send({ text: 'Tides. '.repeat(330) });
    assert.match(summaryRequest().messages[1].content, /My locker is 4711.*door\.gif/);
  });

  it('forces a call only until one is answered', async () => {
    const { service, bodies } = await open([calls('t'), says('Noon')], { tools: [newTool('t')] });
    const { message } = await service.send({ text: 'Time?', request: { toolChoice: 'required' } });
    assert.deepEqual([message.content, bodies().map((body) => body.tool_choice)], ['Noon', ['required', undefined]]);
  });

  it('keeps metadata from the model, through toJSON too, and changes only the message that is annotated', async () => {
    const { service, bodies } = await open();
    await service.send({ text: 'One', metadata: { from: 'hush', at: new Date(0) } });
    const before = service.getSnapshot().messages;
    await service.annotate(before[0].id, { pin: true, from: null });
    const after = service.getSnapshot().messages;
    assert.deepEqual(
      [after[0].metadata, after[1] === before[1]],
      [{ at: '1970-01-01T00:00:00.000Z', pin: true }, true],
    );
    assert.deepEqual(chatFromJSON(service.chat().toJSON()).messages()[0].metadata, after[0].metadata);
    assert.doesNotMatch(JSON.stringify(bodies()), /hush/);
  });

  it('ends with its signal, and keeps its question', async () => {
    const { service } = await open([never]);
    await assert.rejects(service.send({ text: 'One', signal: AbortSignal.timeout(20) }), { name: 'AbortError' });
    assert.deepEqual([lines(service), service.getSnapshot().status], [['user: One'], 'idle']);
  });

  it('waits for its reply if it is made while a hook is awaited', async () => {
    const { service } = await open([says('Low'), says('High')]);
    let second;
    const hook = service
      .hook()
      .afterSendLoop()
      .do(async () => {
        hook.dispose();
        await new Promise((resolve) => setTimeout(() => resolve(void (second = service.send({ text: 'Later?' })))));
      });
    await service.send({ text: 'Tide?' });
    assert.equal((await second).message.content, 'High');
  });

  it('continues a structured reply as plain text, which no server starts again', async () => {
    const { service, bodies } = await open([[text('{"a":'), finish('length')], says('1}')]);
    await assert.rejects(service.send({ text: 'Tide?', output: { type: 'object' } }), {
      code: 'AI_CHAT_INVALID_OUTPUT',
    });
    const { message, output } = await service.continue();
    assert.deepEqual([message.content, output], ['{"a":1}', { a: 1 }]);
    assert.deepEqual(
      bodies().map((body) => 'response_format' in body),
      [true, false],
    );
  });

  it('refuses bad options, and stores nothing', async () => {
    const { service } = await open();
    for (const bad of [
      'Hi',
      null,
      { txt: 'Hi' },
      { text: 7 },
      { metadata: {} },
      { text: 'Hi', metadata: [] },
      { text: 'Hi', request: { messages: [] } },
      { text: 'Hi', output: 'json' },
    ]) {
      await assert.rejects(service.send(bad), TypeError);
    }
    assert.deepEqual(lines(service), []);
  });

  it('shows the retry that it waits for', async () => {
    const { service } = await open([() => new Response('', { status: 429, headers: { 'retry-after-ms': '5' } })]);
    const seen = new Set();
    service.subscribe(() => seen.add(service.getSnapshot().retry));
    await service.send({ text: 'One' });
    const { cause, at, attempt } = [...seen].find(Boolean);
    assert.deepEqual(
      [cause.code, attempt, at <= Date.now() + 5, service.getSnapshot().retry],
      ['AI_CHAT_RATE_LIMITED', 1, true, null],
    );
  });
});

describe('prepare', () => {
  it('adds context to its own requests only, and sources to the reply', async () => {
    const prepare = ({ messages }) =>
      messages.length > 1
        ? undefined
        : { context: `On ${messages[0].content}`, sources: [{ title: 'Almanac' }], request: { seed: 1 } };
    const { service, bodies } = await open([], { prepare });
    assert.deepEqual((await service.send({ text: 'tides' })).message.sources, [{ title: 'Almanac' }]);
    await service.send({ text: 'Thanks' });
    assert.deepEqual(
      bodies().map(({ messages, seed }) => [messages[0].content, seed]),
      [
        ['On tides\n\ntides', 1],
        ['tides', undefined],
      ],
    );
  });

  it('fails the send if it throws, before any request', async () => {
    const { service, bodies } = await open([], { prepare: () => Promise.reject(new RangeError('no index')) });
    await assert.rejects(service.send({ text: 'One' }), RangeError);
    assert.deepEqual([bodies(), lines(service)], [[], ['user: One']]);
  });
});

describe('structured output', () => {
  const SCHEMAS = {
    Zod: z.object({ hours: z.array(z.number()) }),
    JSON: { type: 'object', properties: { hours: { type: 'array', items: { type: 'number' } } }, required: ['hours'] },
  };

  for (const [kind, output] of Object.entries(SCHEMAS)) {
    it(`is asked for, shown as it arrives and validated, with a ${kind} schema`, async () => {
      const pieces = ['```json\n{"hours":[9,', '21]}\n```'].map(
        (content) => `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\n`,
      );
      const { service, bodies } = await open([
        () => new Response(ReadableStream.from([...pieces, 'data: [DONE]\n\n'].map((piece) => Buffer.from(piece)))),
      ]);
      const drafts = new Set();
      service.subscribe(() => drafts.add(service.getSnapshot().draft?.output));
      assert.deepEqual((await service.send({ text: 'When?', output })).output, { hours: [9, 21] });
      assert.deepEqual([...drafts], [undefined, { hours: [9] }, { hours: [9, 21] }]);
      assert.deepEqual(bodies()[0].response_format.json_schema.schema.required, ['hours']);
    });

    it(`that does not fit a ${kind} schema is a coded error, and the reply is kept`, async () => {
      for (const [reply, problem] of [
        ['{"hours":["nine"]}', /hours\.0/],
        ['At nine', /not JSON/],
      ]) {
        const { service, reopen } = await open([says(reply)]);
        await assert.rejects(service.send({ text: 'When?', output }), {
          code: 'AI_CHAT_INVALID_OUTPUT',
          message: problem,
        });
        assert.equal(lines(await reopen())[1], `assistant: ${reply}`);
      }
    });
  }
});

describe('attachments', () => {
  const pdf = new File(['%PDF-1.4 all ASCII'], 'a.pdf', { type: 'text/plain' });

  it('are checked by their content', async () => {
    assert.equal((await checkAttachment(pdf)).type, 'application/pdf');
    await assert.rejects(checkAttachment(new File([new Uint8Array(2)], 'a.png')), /a.png is not/);
    await assert.rejects(checkAttachment(new File([new Uint8Array(40 << 20)], 'big.png')), {
      code: 'AI_CHAT_LIMIT_EXCEEDED',
      message: /big.png is larger than 20 MiB/,
    });
  });

  it('may be UTF-16 with its mark, and one in a code page is told how to be saved', async () => {
    const text = 'Käse;Köln 🧀\r\n';
    const [clean, bytes] = [await checkAttachment(new File([text], 'a.csv')), Buffer.from(`\ufeff${text}`, 'utf16le')];
    for (const saved of [bytes, Buffer.from(bytes).swap16()])
      assert.deepEqual(await checkAttachment(new File([saved], 'a.csv')), clean);
    for (const saved of [Buffer.from('Käse', 'latin1'), bytes.subarray(0, -1)])
      await assert.rejects(checkAttachment(new File([saved], 'a.csv')), /a.csv is not .* save it again as UTF-8/);
  });

  it('keep their extension if their name is shortened', async () => {
    const { name } = await checkAttachment(new File(['a'], `${'報'.repeat(200)}.v2.csv`));
    assert.equal(name, `${'報'.repeat(82)}….csv`);
  });

  it("of one message are limited in the user's terms", async () => {
    const { service } = await open();
    for (const attachments of [Array(101).fill(pdf), Array(4).fill(new Blob([new Uint8Array(16 << 20)]))]) {
      await assert.rejects(service.send({ attachments }), {
        code: 'AI_CHAT_LIMIT_EXCEEDED',
        message: /at most 100 attachments, of 60 MiB/,
      });
    }
  });

  it('go as text if they are, before the question, and can be removed by an edit', async () => {
    const { service, bodies } = await open();
    await service.send({ text: 'Read', attachments: [new File(['High at nine'], 'a.txt')] });
    await service.edit(service.chat().messages()[0].id, 'Never mind', { attachments: [] });
    assert.deepEqual(
      bodies().map(({ messages }) => brief(messages)),
      [['user: The file a.txt:\nHigh at nine\n\nRead'], ['user: Never mind']],
    );
  });
});
