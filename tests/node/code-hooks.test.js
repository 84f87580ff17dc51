import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  ChatHookBuilder,
  Hook,
  HookBuilderBase,
  MessageHookBuilder,
  ResultBuilder,
  StreamChunkFilterBuilder,
  StreamHookBuilder,
} from 'chatkeep';
import {
  Scripted,
  ask,
  call,
  calls,
  idle,
  lines,
  logged,
  never,
  newTool,
  ok,
  results,
  says,
  thought,
} from './support/service.js';

function awaitedBuilders(service) {
  const phases = ['beforeSendLoop', 'beforeSend', 'afterSend', 'afterSendLoop'].map((phase) => service.hook()[phase]());
  return [
    ...phases,
    service.chat().hook().message('user'),
    ...['before', 'after', 'error'].map((event) => service.tools().hook()[event]()),
  ];
}

function callingService() {
  const service = new Scripted([calls('t', 'missing')]);
  service.tools().add(newTool('t'));
  return service;
}

describe('hooks', () => {
  it('come from the exported builders', () => {
    const service = new Scripted();
    const [chat, stream] = [service.chat().hook(), service.stream().hook()];
    assert.ok(
      chat instanceof ChatHookBuilder &&
        chat.message() instanceof MessageHookBuilder &&
        chat.message() instanceof HookBuilderBase,
    );
    assert.ok(stream instanceof StreamHookBuilder && stream.chunks() instanceof StreamChunkFilterBuilder);
    assert.ok(stream.chunks().do(() => {}) instanceof Hook);
    assert.throws(() => stream.chunks().do('no function'), TypeError);
  });

  it('run in order, and each is awaited', async () => {
    const [service, order] = [callingService(), []];
    for (const builder of awaitedBuilders(service)) {
      builder.do(() => idle().then(() => order.push('slow')));
      builder.do(() => order.push('quick'));
    }
    await ask(service);
    assert.deepEqual(order, Array(8).fill(['slow', 'quick']).flat());
  });

  it('that throw or reject are logged, and stop nothing', async (test) => {
    const [service, errors, error] = [callingService(), logged(test, 'error'), new Error('broken')];
    for (const builder of [...awaitedBuilders(service), service.stream().hook().chunks('content')]) {
      builder.do(() => assert.fail(error));
      builder.do(() => Promise.reject(error));
    }
    await ask(service);
    assert.deepEqual([errors(), lines(service).at(-1)], [Array(18).fill(error), 'assistant: ok']);
  });

  it('can be disposed twice, even while their event is firing', async () => {
    const [service, heard] = [new Scripted(), []];
    service
      .hook()
      .beforeSend()
      .do(() => (heard.push('first'), second.dispose()));
    const second = service
      .hook()
      .beforeSend()
      .do(() => heard.push('second'));
    await ask(await ask(service));
    assert.deepEqual(heard, ['first', 'first']);
  });

  it('can be subclassed', async (test) => {
    const errors = logged(test, 'error');
    class Mine extends Hook {
      onDispose = test.mock.fn();
    }
    const hook = new Mine();
    assert.equal(hook.isDisposed(), false);
    hook.dispose();
    hook.dispose();
    assert.deepEqual([hook.isDisposed(), hook.onDispose.mock.callCount()], [true, 1]);
    hook.safeInvoke(() => assert.fail('now'));
    await hook.asyncSafeInvoke(() => Promise.reject(new Error('later')));
    assert.deepEqual(
      errors().map(({ message }) => message),
      ['now', 'later'],
    );
  });
});

describe('a chat hook', () => {
  async function matches(choose, ...texts) {
    const [chat, heard] = [new Scripted().chat(), []];
    choose(chat.hook()).do((message, match) => heard.push([message.role, ...match]));
    for (const content of texts) await chat.user(content);
    await chat.assistant('tide 9');
    return heard;
  }

  it('goes by role and regex, and without either never fires', async () => {
    assert.deepEqual(await matches((hook) => hook.message('user'), 'Hi'), [['user', 'Hi']]);
    assert.deepEqual(await matches((hook) => hook.message().regex('e (\\d)'), 'Hi', '🌊e 1'), [
      ['user', 'e 1', '1'],
      ['assistant', 'e 9', '9'],
    ]);
    assert.deepEqual(await matches((hook) => hook.message('user').regex(/TIDE/i), 'tide'), [['user', 'tide']]);
    assert.deepEqual(await matches((hook) => hook.message(), 'Hi'), []);
  });

  it('counts only its firings, and keeps no state in a global regex', async () => {
    const heard = await matches(
      (hook) => hook.message('user').regex(/\d/g).maxTriggers(2),
      'no',
      'no',
      'at 1',
      '2',
      '3',
    );
    assert.deepEqual(heard, [
      ['user', '1'],
      ['user', '2'],
    ]);
  });

  it('refuses a regex that does not compile', () => {
    assert.throws(
      () =>
        new Scripted()
          .chat()
          .hook()
          .message()
          .regex('(')
          .do(() => {}),
      SyntaxError,
    );
  });
});

it('a stream hook goes by type, and is not awaited', async () => {
  const [service, all, some] = [new Scripted([[thought('hm'), ...says('Low')]]), [], []];
  service
    .stream()
    .hook()
    .chunks()
    .do((chunk) => (all.push(chunk), never()));
  service
    .stream()
    .hook()
    .chunks('reasoning', 'finish')
    .do(({ type }) => some.push(type));
  await service.send();
  assert.deepEqual([all, some], [service.stream().chunks(), ['reasoning', 'finish']]);
});

describe('a tool hook', () => {
  it('may edit the arguments, and is told of each result or error', async () => {
    const [service, heard] = [new Scripted([[call('a', 't', '{"n":1}'), call('b', 'other', '{}', 1)]]), []];
    service
      .tools()
      .add(newTool('t', ({ n }) => ResultBuilder.from([{ result: 'bad', status: 'error' }, ok(`n=${n}`)]).build()));
    service.tools().add(newTool('other'));
    const hook = () => service.tools().hook().filter('t', 'absent');
    hook()
      .before()
      .do((name, args) => heard.push([name, args.n++]));
    hook()
      .after()
      .do((result) => heard.push(result));
    hook()
      .error()
      .do((name, error) => heard.push([name, error.message]));
    await service.send();
    assert.deepEqual(heard, [['t', 1], ['t', 'bad'], { tool: 't', ...ok('n=2') }]);
    assert.deepEqual(
      results(service).map(({ content }) => content),
      ['bad', 'n=2', 'other done'],
    );
  });

  it('is given the error that the tool threw', async () => {
    const [service, thrown, heard] = [new Scripted([calls('t')]), new RangeError('deep'), []];
    service.tools().add(newTool('t', () => Promise.reject(thrown)));
    service
      .tools()
      .hook()
      .error()
      .do((_, error) => heard.push(error === thrown));
    await service.send();
    assert.deepEqual(heard, [true]);
  });
});
