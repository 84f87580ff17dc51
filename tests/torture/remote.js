// Runs tasks in tabs that have no driver: page/agent.js asks this server for each, and reports back.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { json } from 'node:stream/consumers';

export function newRemote() {
  // Each tab that is killed leaves a listener behind.
  const events = new EventEmitter().setMaxListeners(0);
  /** By tab: its request for the next task, which is answered when there is one. */
  const idle = new Map();
  let tabs = 0;

  async function handle(request, response) {
    // A kill may cut a request short.
    const message = await json(request).catch(() => undefined);
    if (!message) return;
    if (message.fact) {
      events.emit('fact', message.fact);
      response.end('null');
    } else {
      idle.set(message.tab, response);
      events.emit(message.tab, message.outcome);
    }
  }

  function newTab() {
    const tab = `tab-${tabs++}`;
    return {
      path: `/tests/torture/page/?${tab}`,
      async run(task, argument) {
        if (!idle.has(tab)) await once(events, tab);
        idle.get(tab).end(JSON.stringify({ task, argument }));
        idle.delete(tab);
        const [{ value, failure }] = await once(events, tab);
        assert.ok(!failure, `${task} failed in the page: ${failure}`);
        return value;
      },
    };
  }

  return { handle, newTab, onFact: (listener) => events.on('fact', listener) };
}
