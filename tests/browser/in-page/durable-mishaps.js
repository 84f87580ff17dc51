// Mishaps that leave other chat clients with a chat that every later request fails on. Each is read
// back from the file, and ends with a request that a strict server takes.
import { assert } from 'chai';
import { FILE_NAME } from '../../support/page/chat.js';
import { rejects } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { calling, contents, reply } from '../../support/page/messages.js';
import { booking, openService, streaming } from '../../support/page/service.js';
import { DONE, callEvent, event, mockTransport, says } from '../../support/page/wire.js';

function assertAcceptable(messages) {
  const ids = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  assert.equal(new Set(ids).size, ids.length, 'a call id repeats');
  let [open, last] = [[], 'assistant'];
  for (const { role, content, tool_calls, tool_call_id } of messages) {
    assert.isTrue((content ?? '').isWellFormed(), 'half a character');
    if (role === 'tool') assert.equal(tool_call_id, open.shift());
    else assert.isEmpty(open, 'a call has no result');
    if (role === 'user') assert.equal(last, 'assistant');
    if (role === 'assistant') assert.isOk(last !== 'assistant' && (content || tool_calls?.length));
    for (const call of tool_calls ?? []) assert.isObject(JSON.parse(call.function.arguments));
    open = tool_calls?.map(({ id }) => id) ?? open;
    last = role;
  }
}

/** Reloads the chat, asks again and gives that request's messages. */
async function nextRequest(chat, transportOptions) {
  const { ai, sent } = mockTransport([says('ok')], transportOptions);
  const again = await chat.afterCrash({ ai });
  await again.ask('Next');
  assert.isEmpty(again.runs);
  assertAcceptable(sent[0].body.messages);
  return sent[0].body.messages;
}

const failure = (status, message) => () => new Response(JSON.stringify({ error: { message } }), { status });

describe('with tool calls', () => {
  it('a stop between a call and its result keeps finished results and settles the rest', async () => {
    const chat = await openService({ replies: [calling(booking('a'), booking('b'))] });
    chat.service
      .tools()
      .hook()
      .after()
      .do(() => chat.service.interrupt());
    await chat.ask('Book');
    assert.deepEqual((await chat.reopen()).shown(), ['Book', '', 'Booked a', 'cancelled']);
    await nextRequest(chat);
  });

  it('a reply that is stopped leaves neither its calls nor results without them', async () => {
    const gate = newGate();
    const body = new ReadableStream({
      start: (controller) =>
        controller.enqueue(
          new TextEncoder().encode(event({ content: 'Wait' }) + callEvent('{}', { id: 'a', name: 'book' })),
        ),
    });
    const chat = await openService({ ai: mockTransport([new Response(body)]).ai });
    chat.service
      .stream()
      .hook()
      .chunks('tool_call_delta')
      .do(() => void gate());
    const turn = chat.ask('Book');
    await gate.reached;
    chat.service.interrupt();
    await turn;
    assert.isEmpty(chat.runs);
    assert.deepEqual((await nextRequest(chat)).slice(1, -1), [{ role: 'assistant', content: 'Wait' }]);
  });

  it('a reload while a tool runs leaves no call pending', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [calling(booking('a'))], tool: { execute: gate } });
    chat.ask('Book');
    await gate.reached;
    assert.match((await nextRequest(chat))[2].content, /unknown/);
  });

  it('a failed request after a tool is tried again with the stored result', async () => {
    const error = new Error('offline');
    const chat = await openService({ replies: [calling(booking('a')), error] });
    await rejects(chat.ask('Book'), error);
    const again = await chat.reopen();
    await again.service.send();
    assert.deepEqual(contents(again.lastSent()), contents(chat.lastSent()));
    assert.deepEqual([chat.runs, again.runs], [['a'], []]);
  });

  it('a call that is streamed and then given again in the reply runs once', async () => {
    function twice({ onToolCall }) {
      onToolCall?.(booking('a'));
      return calling(booking('a'));
    }
    const chat = await openService({ replies: [twice] });
    await chat.ask('Book');
    assert.deepEqual([chat.runs, chat.requests.length], [['a'], 2]);
  });

  it('cut-off arguments are answered with an error, and never run', async () => {
    const { ai } = mockTransport([
      new Response(callEvent('{"room":"a', { id: 'a', name: 'book' }) + DONE),
      says('Sorry'),
    ]);
    const chat = await openService({ ai });
    await chat.ask('Book');
    assert.isEmpty(chat.runs);
    assert.match((await nextRequest(chat))[2].content, /^Error: /);
  });

  it('ids that repeat within a reply and across rounds each run once', async () => {
    const chat = await openService({ replies: [calling(booking('a', 1), booking('a', 2)), calling(booking('a', 3))] });
    await chat.ask('Book');
    assert.deepEqual(chat.runs, [1, 2, 3]);
    assert.deepEqual(contents((await nextRequest(chat)).filter(({ role }) => role === 'tool')), [
      'Booked 1',
      'Booked 2',
      'Booked 3',
    ]);
  });

  it('an unknown tool, bad arguments and a throw are answered, and the cap on rounds leaves no call', async () => {
    const odd = (id, name, args) => ({ id, type: 'function', function: { name, arguments: args } });
    const replies = [
      calling(odd('a', 'fly', '{}'), odd('b', 'book', '[]'), booking('c'), booking('d')),
      calling(booking('e')),
      calling(booking('f')),
    ];
    const execute = ({ room }) => (room === 'c' ? Promise.reject(new Error('full')) : 'Booked');
    const chat = await openService({ replies, tool: { execute }, maxToolCallRounds: 1 });
    await chat.ask('Book');
    assert.deepEqual(chat.runs, ['c', 'd']);
    assert.deepEqual((await chat.reopen()).shown().slice(2, 6), ['error', 'error', 'error', 'Booked']);
    await nextRequest(chat);
  });

  it('half an emoji in a result is replaced', async () => {
    const chat = await openService({ replies: [calling(booking('a'))], tool: { execute: () => '🌊🌊'.slice(0, 3) } });
    await chat.ask('Book');
    assert.equal((await nextRequest(chat))[2].content, '🌊\ufffd');
  });
});

describe('with requests', () => {
  it('trimming drops whole turns from the request, and nothing from the file', async () => {
    const replies = ['a', 'b', 'c', 'd'].flatMap((id) => [calling(booking(id)), 'word '.repeat(150)]);
    const chat = await openService({ replies, contextWindow: { maxTokens: 600 } });
    for (const question of ['Q1', 'Q2', 'Q3', 'Q4']) await chat.ask(question);
    for (const { messages } of chat.requests) assertAcceptable(messages);
    assert.notInclude(contents(chat.lastSent()), 'Q1');
    assert.lengthOf((await chat.reopen()).texts(), 16);
  });

  it('an overflow that stays is reported as itself, and cuts nothing from the chat', async () => {
    const overflow = failure(400, "This model's maximum context length is 2048 tokens");
    const { ai, sent } = mockTransport([says('A1'), overflow, overflow]);
    const chat = await openService({ ai });
    await chat.ask('Q1');
    await rejects(chat.ask('Q2'), 'CONTEXT_OVERFLOW');
    assert.deepEqual(
      sent.map(({ body }) => body.messages.length),
      [1, 3, 1],
    );
    assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'A1', 'Q2']);
  });

  it('a rate limit is reported as itself, is not sent again and cuts nothing', async () => {
    const { ai, sent } = mockTransport([says('A1'), failure(429, 'Rate limit reached: too many tokens per minute')], {
      maxRetries: 0,
    });
    const chat = await openService({ ai });
    await chat.ask('Q1');
    await rejects(chat.ask('Q2'), 'RATE_LIMITED');
    assert.lengthOf(sent, 2);
    assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'A1', 'Q2']);
  });

  it('questions whose turns failed stay apart in the chat, and are merged in the request', async () => {
    const error = new Error('offline');
    const chat = await openService({ replies: [error, error] });
    for (const question of ['Q1', 'Q2']) await rejects(chat.ask(question), error);
    assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'Q2']);
    assert.match((await nextRequest(chat))[0].content, /^Q1\s+Q2\s+Next$/);
  });

  it('a reply that is silent, or stopped before its first word, is not saved', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [calling(booking('a')), '', gate] });
    await chat.ask('Book');
    const turn = chat.ask('Hello?');
    await gate.reached;
    chat.service.interrupt();
    await turn;
    assert.deepEqual((await chat.reopen()).shown(), ['Book', '', 'Booked a', 'Hello?']);
    await nextRequest(chat);
  });

  it('stored reasoning goes back to its endpoint even when empty, and to no other', async () => {
    const delta = {
      reasoning_content: '',
      reasoning_details: [{ type: 'reasoning.encrypted', data: 'c2ln' }],
      tool_calls: [{ index: 0, ...booking('a') }],
    };
    const chat = await openService({ ai: mockTransport([new Response(event(delta) + DONE), says('Done')]).ai });
    await chat.ask('Book');
    assert.deepInclude((await nextRequest(chat))[1], {
      reasoning_content: '',
      reasoning_details: delta.reasoning_details,
    });
    const elsewhere = await nextRequest(chat, { baseURL: 'http://other.test/v1' });
    assert.hasAllKeys(elsewhere[1], ['role', 'content', 'tool_calls']);
    assert.hasAllKeys(elsewhere[0], ['role', 'content']);
  });

  it('a cut stream fails the turn, is kept marked, runs no call and is not sent again', async () => {
    const { ai, sent } = mockTransport([
      new Response(event({ content: 'The ti' }) + callEvent('{}', { id: 'a', name: 'book' })),
    ]);
    const chat = await openService({ ai });
    await rejects(chat.ask('Swim?'), 'STREAM_CUT');
    assert.deepEqual([sent.length, chat.runs], [1, []]);
    assert.deepEqual((await chat.reopen()).shown(), ['Swim?', 'The ti…']);
    assert.deepEqual((await nextRequest(chat))[1], { role: 'assistant', content: 'The ti' });
  });
});

describe('with storage', () => {
  it('a refresh mid-answer keeps the question, and trying again does not add it twice', async () => {
    const gate = newGate();
    const running = await openService({ replies: [gate] });
    running.ask('Swim?');
    await gate.reached;
    const chat = await running.afterCrash();
    await chat.service.send();
    assert.deepEqual([contents(chat.lastSent()), chat.texts()], [['Swim?'], ['Swim?', 'ok']]);
  });

  it('a turn holds no handle that locks out a reader or another chat', async () => {
    const gate = newGate();
    const chat = await openService({ replies: [gate] });
    chat.ask('Swim?');
    await gate.reached;
    await chat.storage.set('chats', FILE_NAME, '\n', true);
    assert.deepEqual((await chat.reopen()).texts(), ['Swim?']);
    await (await chat.reopen({ chatFileName: 'other.jsonl' })).ask('Hi');
  });

  it('a read that fails is an error, never an empty chat', async () => {
    const error = Object.assign(new Error('bad sector'), { code: 'EIO' });
    await rejects(
      openService({ storage: { get: () => Promise.reject(error), set: assert.fail }, systemPromptDir: '' }),
      error,
    );
  });

  it('switching, editing or regenerating during a stream is refused, and the answer stays in its chat', async () => {
    const gate = newGate();
    const chat = await openService({ replies: ['A1', streaming('A', gate)] });
    await chat.ask('Q1');
    const turn = chat.ask('Q2');
    await gate.reached;
    const [{ service }, id] = [chat, chat.idOf('Q1')];
    for (const change of [() => service.switchBranch(id), () => service.edit(id, 'x'), () => service.regenerate()])
      await rejects(change(), 'BUSY');
    service.config.chatFileName = 'other.jsonl';
    gate.open(reply('A2'));
    await turn;
    assert.deepEqual((await chat.reopen()).texts(), ['Q1', 'A1', 'Q2', 'A2']);
    assert.deepEqual(await chat.storage.getAllKeys('chats'), [FILE_NAME]);
  });
});
