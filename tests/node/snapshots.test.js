import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  Scripted,
  ask,
  brief,
  call,
  calls,
  finish,
  lines,
  logged,
  newGate,
  newTool,
  text,
  thought,
} from './support/service.js';

function recorded({ subscribe, getSnapshot }) {
  const snapshots = [getSnapshot()];
  return { snapshots, unsubscribe: subscribe(() => snapshots.push(getSnapshot())) };
}

describe("a service's snapshot", () => {
  it('is the same object until something changes, and shares what did not', async () => {
    const service = new Scripted();
    assert.deepEqual(service.getSnapshot(), {
      messages: [],
      canRetry: false,
      hasEarlier: false,
      otherBranch: null,
      queued: [],
      status: 'idle',
      draft: null,
      pendingApprovals: [],
      pendingCalls: [],
      progress: {},
      retry: null,
      error: null,
    });
    await service.chat().user('Hi');
    const before = service.getSnapshot();
    assert.equal(service.getSnapshot(), before);
    await service.send();
    assert.deepEqual([before.messages.length, service.getSnapshot().messages], [1, service.chat().messages()]);
    assert.equal(service.getSnapshot().messages[0], before.messages[0]);
  });

  it('follows a send, until the listener is removed', async () => {
    const service = new Scripted([calls('t')]);
    service.tools().add(newTool('t'));
    const { snapshots, unsubscribe } = recorded(service);
    await ask(service);
    const statuses = snapshots.map(({ status }) => status).filter((status, at, all) => status !== all[at - 1]);
    assert.deepEqual(statuses, [
      'idle',
      'waiting',
      'streaming',
      'waiting',
      'tools',
      'waiting',
      'streaming',
      'waiting',
      'idle',
    ]);
    const count = snapshots.length;
    unsubscribe();
    await ask(service);
    assert.equal(snapshots.length, count);
  });

  it('has the reply under way, with arguments parsed as far as they have come', async () => {
    const gate = newGate();
    const service = new Scripted([[thought('hm'), text('Lo'), text('w'), call('c', 't', '{"port":"Ke'), gate]]);
    const sent = service.send();
    await gate.reached;
    assert.deepEqual(service.getSnapshot().draft, {
      content: 'Low',
      reasoning: 'hm',
      toolCalls: [{ id: 'c', name: 't', args: { port: 'Ke' } }],
    });
    gate.open();
    await sent;
    assert.equal(service.getSnapshot().draft, null);
  });

  it('shows a text exactly once while it turns from draft to message', async () => {
    const service = new Scripted([[thought('hm'), text('Low'), finish()]]);
    const { snapshots } = recorded(service);
    await service.send();
    const shown = snapshots.map(({ messages, draft }) =>
      [...messages.map(({ content }) => content), draft?.reasoning, draft?.content].join(''),
    );
    assert.deepEqual(
      shown.filter((each, at) => each !== shown[at - 1]),
      ['', 'hm', 'hmLow'],
    );
  });

  it('has the error of the last send, and its partial reply', async () => {
    const error = new Error('down');
    const service = new Scripted([[text('Half'), () => Promise.reject(error)]]);
    await assert.rejects(ask(service));
    const snapshot = service.getSnapshot();
    assert.ok(snapshot.error === error && service.getSnapshot() === snapshot);
    assert.deepEqual(
      [brief(snapshot.messages), snapshot.messages[1].interrupted],
      [['user: Hi', 'assistant: Half'], true],
    );
    await service.send();
    assert.equal(service.getSnapshot().error, null);
  });

  it('has no error after a clear', async () => {
    const service = new Scripted([[() => Promise.reject(new Error('down'))]]);
    await assert.rejects(ask(service));
    service.clear();
    assert.equal(service.getSnapshot().error, null);
  });

  it('is not held up by a listener that throws', async (test) => {
    const [service, errors] = [new Scripted(), logged(test, 'error')];
    service.subscribe(() => assert.fail('broken'));
    assert.deepEqual(lines(await ask(service)), ['user: Hi', 'assistant: ok']);
    assert.equal(errors()[0].message, 'broken');
  });
});
