import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  Charts,
  Scripted,
  ask,
  calls,
  idle,
  lines,
  logged,
  never,
  newGate,
  newTool,
  ok,
  says,
  text,
  thought,
} from './support/service.js';

const PHASES = ['beforeSendLoop', 'beforeSend', 'afterSend', 'afterSendLoop'];

const hookFor = (service, phase) => service.hook()[phase]();

function phasesOf(service) {
  const heard = [];
  for (const phase of PHASES) hookFor(service, phase).do((...args) => heard.push(phase, ...args));
  return heard;
}

function once(builder, callback) {
  const hook = builder.do(() => (hook.dispose(), callback()));
}

describe('a send', () => {
  it('drains the queue at its documented points', async () => {
    const service = new Scripted();
    const order = phasesOf(service);
    for (const phase of PHASES) hookFor(service, phase).do(() => service.queue().user(`from ${phase}`));
    service
      .chat()
      .hook()
      .message('user', 'assistant')
      .do(({ content }) => order.push(content));
    await service.queue().user('queued');
    assert.equal(await service.send(), undefined);
    assert.deepEqual(order, [
      ...['queued', 'beforeSendLoop', 'from beforeSendLoop', 'beforeSend', 'from beforeSend', 'ok'],
      ...['afterSend', 'afterSendLoop', 'from afterSend', 'from afterSendLoop'],
    ]);
  });

  it('has no drain and no service hook between rounds', async () => {
    const service = new Scripted([calls('t')]);
    const heard = phasesOf(service);
    service.tools().add(
      newTool('t', () =>
        service
          .queue()
          .user('queued')
          .then(() => ok('done')),
      ),
    );
    await ask(service);
    assert.deepEqual([heard, lines(service).slice(2)], [PHASES, ['tool: done', 'assistant: ok', 'user: queued']]);
  });

  it("rejects with the provider's error, skips the last hooks and stores nothing of that round", async () => {
    const error = new Error('down');
    const service = new Scripted([calls('t'), [thought('hm'), text('Half'), () => Promise.reject(error)]]);
    const heard = phasesOf(service);
    service.tools().add(newTool('t'));
    await assert.rejects(ask(service), (thrown) => thrown === error);
    assert.deepEqual([heard, lines(service)], [PHASES.slice(0, 2), ['user: Hi', 'assistant: ', 'tool: t done']]);
    await service.send();
    assert.equal(lines(service).at(-1), 'assistant: ok');
  });
});

describe('a resend', () => {
  it('repeats the inner hooks with a new signal', async () => {
    const signals = [];
    const service = new Scripted(Array(2).fill([(signal) => signals.push(signal)]));
    const heard = phasesOf(service);
    once(service.hook().afterSend(), () => service.setNeedsResend());
    await service.send();
    assert.deepEqual(heard, ['beforeSendLoop', 'beforeSend', 'afterSend', 'beforeSend', 'afterSend', 'afterSendLoop']);
    assert.equal(new Set(signals).size, 2);
  });

  const attempts = { beforeSendLoop: 1, beforeSend: 2, afterSend: 2, afterSendLoop: 1 };
  for (const [phase, count] of Object.entries(attempts)) {
    for (const method of ['send', 'setNeedsResend']) {
      it(`asked for by ${method} in ${phase} makes ${count} in all`, async () => {
        const service = new Scripted();
        once(service.hook()[phase](), () => service[method]());
        await service.send();
        await idle();
        assert.equal(service.seen.length, count);
      });
    }
  }

  it('can be awaited by a tool, a tool hook or a chat hook', async () => {
    const service = new Scripted([calls('t')]);
    service.tools().add(newTool('t', () => service.send().then(() => ok('sent'))));
    once(service.tools().hook().after(), () => service.send());
    once(service.chat().hook().message('assistant'), () => service.send());
    assert.equal((await ask(service)).seen.length, 3);
  });

  it('is bounded by maxResends', async () => {
    for (const [settings, requests] of [
      [{}, 26],
      [{ maxResends: 0 }, 1],
    ]) {
      const service = new Scripted([], settings);
      service
        .hook()
        .afterSend()
        .do(() => service.send());
      await assert.rejects(service.send(), { code: 'AI_CHAT_RESEND_LIMIT' });
      assert.equal(service.seen.length, requests);
    }
  });
});

describe('an outside send during a send', () => {
  async function overlapping(first, second) {
    const gate = newGate();
    const service = new Scripted([[gate, ...first], second], { maxResends: 0 });
    const running = service.send();
    await gate.reached;
    const later = [service.send(), service.send()].map((sent) => sent.then(() => lines(service).at(-1)));
    gate.open();
    const outcomes = await Promise.allSettled([running, ...later]);
    assert.equal(service.seen.length, 2);
    return outcomes.map(({ value, reason }) => reason?.message ?? value);
  }
  const fails = [() => Promise.reject(new Error('down'))];

  it('settles with the attempt that serves it', async () => {
    assert.deepEqual(await overlapping(says('one'), says('two')), [undefined, 'assistant: two', 'assistant: two']);
    assert.deepEqual(await overlapping(says('one'), fails), ['down', 'down', 'down']);
  });

  it('still gets its attempt if the one before fails', async () => {
    assert.deepEqual(await overlapping(fails, says('two')), ['down', 'assistant: two', 'assistant: two']);
  });

  it('shares the first attempt if that has not begun', async () => {
    const service = new Scripted();
    await Promise.all([service.send(), service.send()]);
    assert.deepEqual(lines(service), ['assistant: ok']);
  });
});

describe('service.clear', () => {
  it('resets all but the service hooks and the session id', async (test) => {
    logged(test, 'log');
    const service = new Scripted([], { hooksDir: 'h', files: { 'h/a.json': '{"target":"chat"}' } });
    const [heard, hook, { sessionId }] = [phasesOf(service), test.mock.fn(), service.chat().toJSON()];
    service.tools().add(new Charts([newTool('t')]));
    await ask(service);
    for (const builder of [
      service.chat().hook().message('user'),
      service.stream().hook().chunks(),
      service.tools().hook().error(),
    ])
      builder.do(hook);
    service.clear();
    assert.deepEqual([service.getJsonHooks(), service.stream().chunks(), service.tools().getTools()], [[], [], []]);
    assert.deepEqual(service.chat().toJSON(), { sessionId, systemPrompt: null, messages: [] });
    service.replies.push(calls('t'));
    await ask(service);
    assert.deepEqual([heard, hook.mock.callCount(), service.getJsonHooks().length], [[...PHASES, ...PHASES], 0, 1]);
  });

  it('ends the reply under way, and leaves no queue, summary or chunk', async () => {
    const gate = newGate();
    const service = await ask(new Scripted([says('one'), [text('Stale'), gate, never]]));
    const sent = service.send();
    await gate.reached;
    await service.queue().user('queued');
    service.setNeedsResend();
    service.clear();
    await sent;
    assert.deepEqual(
      [service.getSnapshot().messages, service.stream().summary(), service.stream().chunks()],
      [[], [], []],
    );
    assert.deepEqual((await ask(service, 'Afresh')).seen.slice(2), [['user: Afresh']]);
  });

  it('can be followed at once by a new question', async () => {
    const gate = newGate();
    const service = new Scripted([[text('Stale'), gate, never]]);
    const sent = ask(service);
    await gate.reached;
    service.clear();
    await Promise.all([ask(service, 'Afresh'), sent]);
    assert.deepEqual(lines(service), ['user: Afresh', 'assistant: ok']);
  });
});
