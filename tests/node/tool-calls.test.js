import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ResultBuilder } from 'chatkeep';
import {
  Scripted,
  ask,
  assertValidRequest,
  brief,
  call,
  calls,
  finish,
  idle,
  lines,
  newTool,
  ok,
  overClient,
  results,
  says,
  text,
  toolCall,
} from './support/service.js';

/** `ran` has the arguments of each run of `tide`. */
function withTide(replies, settings) {
  const [{ service, bodies }, ran] = [overClient(replies, {}, settings), []];
  service.tools().add(newTool('tide', (args) => (ran.push(args), ok('Low'))));
  return { service, bodies, ran };
}

describe('a round with calls', () => {
  it('stores them with the text, runs them in turn and asks again', async () => {
    const [service, order] = [new Scripted([[text('Looking'), ...calls('a', 'b')], says('Done')]), []];
    const slow = (name) => async () => (
      order.push(`${name} starts`),
      await idle(),
      order.push(`${name} ends`),
      ok(name)
    );
    for (const name of ['a', 'b']) service.tools().add(newTool(name, slow(name)));
    await ask(service);
    assert.deepEqual(lines(service), ['user: Hi', 'assistant: Looking', 'tool: a', 'tool: b', 'assistant: Done']);
    assert.deepEqual(service.chat().messages()[1].tool_calls, [toolCall('c0', 'a'), toolCall('c1', 'b')]);
    assert.deepEqual(
      results(service).map((result) => [result.tool_call_id, result.origin]),
      [
        ['c0', 'tool'],
        ['c1', 'tool'],
      ],
    );
    assert.deepEqual(order, ['a starts', 'a ends', 'b starts', 'b ends']);
  });

  it('past the limit ends with a notice and one last request that allows no tools', async () => {
    const { service, bodies, ran } = withTide(Array(9).fill([text('More'), ...calls('tide')]), {
      maxToolCallRounds: 2,
    });
    await ask(service);
    assert.deepEqual(
      [ran.length, bodies.map((body) => body.tool_choice)],
      [2, [undefined, undefined, undefined, 'none']],
    );
    const last = service
      .chat()
      .messages()
      .slice(-3)
      .map(({ role, origin, tool_calls }) => [role, origin, tool_calls]);
    assert.deepEqual(last, [
      ['assistant', 'model', undefined],
      ['user', 'system', undefined],
      ['assistant', 'model', undefined],
    ]);
    bodies.forEach(assertValidRequest);
    await ask(service);
    assert.equal(ran.length, 4, 'the next send counts afresh');
  });

  it('runs on stop, reports on length, and without calls is a stop', async () => {
    const stopped = withTide([[call('c', 'tide'), finish('stop')]]);
    await ask(stopped.service);
    assert.deepEqual([stopped.ran.length, stopped.bodies.length], [1, 2]);

    const [cut, errors] = [withTide([[call('c', 'tide'), finish('length')]]), []];
    cut.service
      .tools()
      .hook()
      .error()
      .do((name) => errors.push(name));
    await ask(cut.service);
    assert.deepEqual([cut.ran, cut.bodies.length, errors], [[], 1, ['tide']]);
    assert.match(results(cut.service)[0].content, /^Error: .*cut off/);

    const none = await ask(new Scripted([[text('Just text'), finish('tool_calls')]]));
    assert.deepEqual(
      [lines(none), 'tool_calls' in none.chat().messages()[1]],
      [['user: Hi', 'assistant: Just text'], false],
    );
  });
});

describe('every call gets exactly one result', () => {
  it('with empty arguments taken for {}, and bad ones answered and sent as {}', async () => {
    const given = ['', '[1]', 'null', '{"port":'];
    const { service, bodies, ran } = withTide([
      [...given.map((args, at) => call(`c${at}`, 'tide', args, at)), finish('tool_calls')],
    ]);
    await ask(service);
    assert.deepEqual(ran, [{}]);
    assert.deepEqual(
      results(service).map(({ content }) => content.slice(0, 6)),
      ['Low', 'Error:', 'Error:', 'Error:'],
    );
    assert.deepEqual(
      bodies[1].messages[1].tool_calls.map((made) => made.function.arguments),
      ['{}', '{}', '{}', '{}'],
    );
  });

  const failures = {
    'is unknown': ['tide'],
    'is named constructor': ['constructor'],
    'is named __proto__': ['__proto__'],
    throws: ['t', () => assert.fail('broken')],
    'rejects with nothing': ['t', () => Promise.reject()],
    'returns nothing': ['t', () => {}],
    'returns null': ['t', () => null],
  };
  for (const [how, [name, onExecute]] of Object.entries(failures)) {
    it(`if the tool ${how}`, async () => {
      const [service, errors] = [new Scripted([calls(name, 'fine')]), []];
      service.tools().add(newTool('fine'));
      if (onExecute) service.tools().add(newTool(name, onExecute));
      service
        .tools()
        .hook()
        .error()
        .do((named, error) => errors.push([named, error instanceof Error]));
      await ask(service);
      assert.match(lines(service).slice(2).join('|'), /^tool: Error: [^|]+\|tool: fine done\|assistant: ok$/);
      assert.deepEqual(errors, [[name, true]]);
    });
  }
});

describe('the pieces of calls', () => {
  const piece = (index, fields) => ({ type: 'tool_call_delta', index, ...fields });
  async function assembled(...events) {
    const service = new Scripted([events]);
    service.tools().add(newTool('tide'));
    return (await ask(service)).chat().messages()[1].tool_calls;
  }

  it('are joined by index, in the order first seen', async () => {
    const first = [piece(5, { id: 'a', name: 'ti' }), piece(0, { id: 'b', name: 'tide', arguments: '{' })];
    const rest = [
      piece(5, { id: '1', name: 'de', arguments: '{"n"' }),
      piece(0, { arguments: '}' }),
      piece(5, { arguments: ':1}' }),
    ];
    assert.deepEqual(await assembled(...first, ...rest), [toolCall('a1', 'tide', '{"n":1}'), toolCall('b', 'tide')]);
  });

  it('may repeat an id and name, share an index, or lack an id', async () => {
    assert.deepEqual(await assembled(call('c1', 'tide', '{'), call('c1', 'tide', '}')), [toolCall('c1', 'tide')]);
    assert.deepEqual(await assembled(call('a', 'tide'), call('b', 'tide')), [
      toolCall('a', 'tide'),
      toolCall('b', 'tide'),
    ]);
    const [one, other] = await assembled(call(undefined, 'tide'), call(undefined, 'tide', '{}', 1));
    assert.ok(one.id && other.id && one.id !== other.id);
  });
});

describe('on the wire', () => {
  it('chained results are merged, and a result without a call is given one', async () => {
    const { service, bodies } = overClient([calls('t')]);
    service.tools().add(newTool('t', () => ResultBuilder.from([ok('one'), ok('two')]).build()));
    await service.chat().tool('orphan', 'nobody');
    await ask(service);
    assert.deepEqual(
      results(service).map(({ content }) => content),
      ['orphan', 'one', 'two'],
    );
    assert.deepEqual(brief(bodies[1].messages), [
      'assistant: ',
      'tool: orphan',
      'user: Hi',
      'assistant: ',
      'tool: one\ntwo',
    ]);
    assertValidRequest(bodies[1]);
  });

  it('a call stays next to its result, whatever is written while its tool runs', async () => {
    const { service, bodies } = overClient([calls('writes')]);
    service.tools().add(
      newTool('writes', () =>
        service
          .chat()
          .user('Meanwhile')
          .then(() => ok('written')),
      ),
    );
    service.tools().add(newTool('slow', () => idle().then(() => ok('slowly'))));
    await Promise.all([service.injectToolCall('slow', {}), service.queue().user('Racing')]);
    await service.send();
    assert.deepEqual(
      service
        .chat()
        .messages()
        .slice(0, 3)
        .map(({ role }) => role),
      ['user', 'assistant', 'tool'],
    );
    assert.deepEqual(brief(bodies[1].messages.slice(3)), ['assistant: ', 'tool: written']);
    assert.deepEqual(lines(service).slice(-2), ['assistant: ok', 'user: Meanwhile']);
    assertValidRequest(bodies[1]);
  });
});

describe('injectToolCall', () => {
  it('runs the tool without hooks, and queues the call and its result without sending', async (test) => {
    const [{ service, bodies, ran }, hook] = [withTide(), test.mock.fn()];
    for (const event of ['before', 'after']) service.tools().hook()[event]().do(hook);
    await service.injectToolCall('tide', { port: 'Kelp' });
    await idle();
    assert.deepEqual([ran, lines(service), bodies, hook.mock.callCount()], [[{ port: 'Kelp' }], [], [], 0]);
    await service.send();
    const [made, result] = service.chat().messages();
    assert.match(result.tool_call_id, /^tide-\d{13}-\w+$/);
    assert.deepEqual(
      [made.content, made.tool_calls, result.content],
      ['', [toolCall(result.tool_call_id, 'tide', '{"port":"Kelp"}')], 'Low'],
    );
    assert.equal(ran.length, 1);
  });

  it('rejects an unknown name', () => assert.rejects(new Scripted().injectToolCall('tide', {}), /"tide"/));

  it('queues nothing if the service was cleared while the tool ran', async () => {
    const service = new Scripted();
    service.tools().add(newTool('t', () => (service.clear(), ok('stale'))));
    await service.injectToolCall('t');
    assert.deepEqual((await ask(service)).seen, [['user: Hi']]);
  });
});
