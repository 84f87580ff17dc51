import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { Scripted, ask, call, calls, finish, idle, lines, newTool, says, text, thought } from './support/service.js';

function untimed({ timestamp, ...rest }) {
  assert.ok(timestamp instanceof Date);
  return rest;
}
const chunks = (service) => service.stream().chunks().map(untimed);
const summaries = (service) => service.stream().summary().map(untimed);
const summary = (finishReason, fields) => ({ content: '', reasoning: '', toolCallCount: 0, finishReason, ...fields });

describe('the stream', () => {
  it('has a chunk for each event and a summary for each round', async () => {
    const first = [
      thought('h'),
      thought('m'),
      call('c', 't', '{'),
      { type: 'tool_call_delta', index: 0, arguments: '}' },
      finish('tool_calls'),
    ];
    const service = new Scripted([first, [text('Lo'), text('w'), finish('length')]]);
    service.tools().add(newTool('t'));
    await ask(service);
    const expected = [
      { type: 'reasoning', text: 'h' },
      { type: 'reasoning', text: 'm' },
      { type: 'tool_call_delta', text: '{', toolCallIndex: 0, toolCallId: 'c', toolCallName: 't' },
      { type: 'tool_call_delta', text: '}', toolCallIndex: 0 },
      { type: 'finish', finishReason: 'tool_calls' },
      { type: 'content', text: 'Lo' },
      { type: 'content', text: 'w' },
      { type: 'finish', finishReason: 'length' },
    ];
    assert.deepEqual(
      chunks(service),
      expected.map((chunk, seq) => ({ ...chunk, seq, batch: 1 })),
    );
    assert.deepEqual(summaries(service), [
      summary('tool_calls', { reasoning: 'hm', toolCallCount: 1 }),
      summary('length', { content: 'Low' }),
    ]);
    assert.deepEqual([service.stream().finishReason(), lines(service).at(-1)], ['length', 'assistant: Low']);
  });

  it('starts a batch at each clear, and keeps summaries until those are cleared', async (test) => {
    const [service, hook] = [await ask(new Scripted()), test.mock.fn()];
    const stream = service.stream();
    stream.hook().chunks('finish').do(hook);
    stream.clear(true);
    assert.deepEqual([stream.chunks(), stream.finishReason()], [[], undefined]);
    await service.send();
    assert.deepEqual(
      chunks(service).map(({ seq, batch }) => [seq, batch]),
      [
        [0, 3],
        [1, 3],
      ],
    );
    stream.clear();
    await service.send();
    assert.deepEqual([stream.summary().length, hook.mock.callCount()], [3, 1]);
    stream.clearSummaries();
    assert.deepEqual(stream.summary(), []);
  });

  it('goes from the finish chunk to the summary, the reasoning and the text', async () => {
    const [service, order] = [new Scripted([[thought('hm'), ...says('Low')]]), []];
    service
      .stream()
      .hook()
      .chunks('finish')
      .do(() => order.push(`finish ${summaries(service).length}`));
    service
      .chat()
      .hook()
      .message('reasoning', 'assistant')
      .do(({ role }) => order.push(`${role} ${summaries(service).length}`));
    await service.send();
    assert.deepEqual(order, ['finish 0', 'reasoning 1', 'assistant 1']);
  });
});

describe('a reply', () => {
  it('ends at its first finish, and its generator is closed', async () => {
    const [service, order] = [new Scripted(), []];
    service.createStream = async function* () {
      try {
        yield* says('Low');
        order.push('read on');
      } finally {
        order.push('closed');
      }
    };
    await service.send();
    await idle();
    assert.deepEqual(order, ['closed']);
  });

  it('without a finish is given one', async () => {
    const service = await ask(new Scripted([calls('t').slice(0, -1), [text('Low')]]));
    const finishes = chunks(service).filter(({ type }) => type === 'finish');
    assert.deepEqual(
      finishes.map(({ finishReason, isArtificial }) => [finishReason, isArtificial]),
      [
        ['tool_calls', true],
        ['stop', true],
      ],
    );
    assert.equal(lines(service).at(-1), 'assistant: Low');
  });

  it('that is empty gives only a summary', async () => {
    const service = await ask(new Scripted([[]]));
    assert.deepEqual([chunks(service), summaries(service), lines(service)], [[], [summary('stop')], ['user: Hi']]);
  });

  it('without text is not stored', async () => {
    assert.deepEqual(lines(await ask(new Scripted([[finish()]]))), ['user: Hi']);
  });

  it('that throws an AbortError is aborted, and the send resolves', async () => {
    const service = await ask(
      new Scripted([[thought('hm'), text('Half'), () => AbortSignal.abort().throwIfAborted()]]),
    );
    assert.deepEqual([service.stream().finishReason(), lines(service)], ['aborted', ['user: Hi']]);
    assert.deepEqual(summaries(service), [summary('aborted', { content: 'Half', reasoning: 'hm' })]);
  });

  it('with an unknown reason stores only its reasoning, and runs nothing', async () => {
    const service = await ask(new Scripted([[thought('hm'), text('Odd'), call('c', 't'), finish('odd')]]));
    assert.deepEqual(
      [lines(service), service.seen.length, service.stream().finishReason()],
      [['user: Hi', 'reasoning: hm'], 1, 'odd'],
    );
    assert.deepEqual(
      service.getSnapshot().messages.map(({ interrupted }) => interrupted),
      [undefined, undefined, true],
    );
  });
});
