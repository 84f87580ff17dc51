import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  Scripted,
  ask,
  assertValidRequest,
  brief,
  calls,
  idle,
  lines,
  never,
  newGate,
  newTool,
  ok,
  overClient,
  results,
  says,
  text,
  thought,
} from './support/service.js';

const heeding = (signal) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(new Error('The SDK has its own error'))));

describe('an interrupt', () => {
  for (const [provider, wait] of Object.entries({ 'heeds the signal': heeding, 'is blind to the signal': never })) {
    for (const [when, before] of Object.entries({
      'mid-stream': [thought('hm'), text('Half')],
      'before any event': [],
    })) {
      it(`${when}, of a provider that ${provider}, aborts the round and resends`, async () => {
        const gate = newGate();
        let given;
        const { service } = overClient([[...before, (signal) => (gate(), wait((given = signal)))], says('Whole')]);
        const sent = ask(service);
        await gate.reached;
        service.interrupt(true);
        await sent;
        assert.deepEqual(
          service
            .stream()
            .summary()
            .map(({ finishReason }) => finishReason),
          ['aborted', 'stop'],
        );
        assert.deepEqual([lines(service), given.aborted], [['user: Hi', 'assistant: Whole'], true]);
      });
    }
  }

  it('keeps the partial reply in snapshots, marked, out of messages, and in the request for a follow-up', async () => {
    const { service, bodies } = overClient([[thought('hm'), text('Half'), text(' unread')]]);
    const hook = service
      .stream()
      .hook()
      .chunks('content')
      .do(() => (hook.dispose(), service.interrupt()));
    await ask(service);
    const { content, reasoning, interrupted } = service.getSnapshot().messages[1];
    assert.deepEqual([content, reasoning, interrupted, service.getSnapshot().error], ['Half', 'hm', true, null]);
    await ask(service, 'Again');
    assert.deepEqual(brief(bodies[1].messages), ['user: Hi', 'assistant: Half', 'user: Again']);
    assert.deepEqual(brief(service.chat().toJSON().messages), ['user: Hi', 'user: Again', 'assistant: ok']);
  });

  it('in beforeSend, or before the first attempt, prevents the request', async () => {
    const service = new Scripted();
    await Promise.all([service.send(), service.interrupt()]);
    service
      .hook()
      .beforeSend()
      .do(() => service.interrupt());
    await service.send();
    assert.deepEqual([service.seen, service.stream().finishReason()], [[], 'aborted']);
  });

  it('overwrites the resend flag', async () => {
    const service = new Scripted([[() => (service.setNeedsResend(), service.interrupt())]]);
    await service.send();
    assert.equal(service.seen.length, 1);
  });

  it('never starts a send, and does not touch the next', async () => {
    const service = new Scripted();
    service.interrupt(true);
    await idle();
    assert.deepEqual(service.seen, []);
    assert.deepEqual(lines(await ask(service)), ['user: Hi', 'assistant: ok']);
  });

  it("from a tool keeps that tool's result, and answers the calls that were not run", async (test) => {
    const [{ service, bodies }, unrun] = [overClient([calls('stops', 'unrun')]), test.mock.fn()];
    service.tools().add(newTool('stops', () => (service.interrupt(true), ok('stopped'))));
    service.tools().add(newTool('unrun', unrun));
    await ask(service);
    assert.deepEqual(
      results(service).map(({ content, outcome }) => [content.slice(0, 7), outcome]),
      [
        ['stopped', undefined],
        ['Error: ', 'cancelled'],
      ],
    );
    assert.deepEqual([unrun.mock.callCount(), bodies.length], [0, 2]);
    assertValidRequest(bodies[1]);
  });

  it('gives up on a tool that hangs, whose late result is dropped', async () => {
    const [service, gate] = [new Scripted([calls('hangs')]), newGate()];
    let context;
    service.tools().add(newTool('hangs', (_, given) => ((context = given), gate().then(() => ok('late')))));
    const sent = ask(service);
    await gate.reached;
    service.interrupt();
    await sent;
    gate.open();
    await idle();
    assert.deepEqual([context.callId, context.signal.aborted, service.seen.length], ['c0', true, 1]);
    assert.deepEqual(
      results(service).map(({ outcome }) => outcome),
      ['unknown'],
    );
  });
});
