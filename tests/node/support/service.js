// Scripted models and small tools for the service's tests.
import assert from 'node:assert/strict';
import {
  ChatService,
  ChatServiceConfiguration,
  OpenAIChatService,
  OpenAIChatServiceConfiguration,
  Tool,
  ToolPackage,
  ToolParameters,
} from 'chatkeep';

export const text = (content) => ({ type: 'content', text: content });
export const thought = (content) => ({ type: 'reasoning', text: content });
export const finish = (reason = 'stop') => ({ type: 'finish', reason });
export const call = (id, name, args = '{}', index = 0) => ({
  type: 'tool_call_delta',
  index,
  id,
  name,
  arguments: args,
});
export const says = (content) => [text(content), finish()];
/** A reply that calls each tool, with the ids c0, c1 and so on. */
export const calls = (...names) => [...names.map((name, at) => call(`c${at}`, name, '{}', at)), finish('tool_calls')];
export const toolCall = (id, name, args = '{}') => ({ id, type: 'function', function: { name, arguments: args } });

export const never = () => new Promise(() => {});
/** Lets all that does not wait for a timer or a file run. */
export const idle = () => new Promise((resolve) => setImmediate(resolve));

/** A step that says when it is `reached`, and then waits for `open()`. */
export function newGate() {
  let [arrive, open] = [];
  const [reached, opened] = [new Promise((resolve) => (arrive = resolve)), new Promise((resolve) => (open = resolve))];
  return Object.assign(() => (arrive(), opened), { reached, open });
}

/** A step is an event, or a function that is awaited. Past the script, every reply is "ok". */
async function* play(steps = says('ok'), signal) {
  for (const step of steps) {
    if (typeof step === 'function') await step(signal);
    else yield step;
  }
}

export const newConfig = (settings) => Object.assign(new ChatServiceConfiguration({}), { files: {} }, settings);

export class Scripted extends ChatService {
  /** The chat as each request found it. */
  seen = [];

  constructor(replies = [], settings = {}) {
    super(newConfig(settings));
    this.replies = [...replies];
  }

  createStream(signal) {
    this.seen.push(lines(this));
    return play(this.replies.shift(), signal);
  }
}

/** An event as a chunk of OpenAI's API. What already is one passes through. */
export function toChunk(event) {
  const { type, index, id, name } = event;
  const deltas = {
    content: { content: event.text },
    reasoning: { reasoning_content: event.text },
    tool_call_delta: { tool_calls: [{ index, id, function: { name, arguments: event.arguments } }] },
    finish: {},
  };
  return type ? { choices: [{ index: 0, delta: deltas[type], finish_reason: event.reason ?? null }] } : event;
}

export function mockClient(replies = []) {
  const [left, bodies] = [[...replies], []];
  async function* create(body, signal) {
    for await (const event of play(left.shift(), signal)) yield toChunk(event);
  }
  return {
    bodies,
    chat: { completions: { create: async (body, { signal }) => (bodies.push(body), create(body, signal)) } },
  };
}

export const openAIConfig = (settings) =>
  Object.assign(new OpenAIChatServiceConfiguration({}), { model: 'm' }, settings);

export function overClient(replies, openAISettings, settings) {
  const client = mockClient(replies);
  return {
    service: new OpenAIChatService(client, openAIConfig(openAISettings), newConfig(settings)),
    bodies: client.bodies,
  };
}

/** A `fetch` that answers with event streams, or with what a function returns. */
export function mockFetch(replies = []) {
  const [left, requests] = [[...replies], []];
  async function fetch(url, init) {
    requests.push({ url: String(url), headers: new Headers(init.headers), body: JSON.parse(init.body) });
    const reply = left.shift() ?? says('ok');
    if (typeof reply === 'function') return reply(init);
    const events = [...reply.map((event) => JSON.stringify(toChunk(event))), '[DONE]'];
    return new Response(events.map((data) => `data: ${data}\n\n`).join(''), {
      headers: { 'content-type': 'text/event-stream' },
    });
  }
  return { fetch, requests };
}

export const ok = (result) => ({ result, status: 'success' });

export function newTool(name, onExecute = () => ok(`${name} done`)) {
  return Object.assign(new (class extends Tool {})(name, `The ${name} tool`, new ToolParameters({})), { onExecute });
}

export class Charts extends ToolPackage {
  tutorial() {
    return 'Read them.';
  }
}

export const brief = (messages) => messages.map(({ role, content }) => `${role}: ${content}`);
export const lines = (service) => brief(service.chat().messages());
export const results = (service) =>
  service
    .chat()
    .messages()
    .filter(({ role }) => role === 'tool');

export async function ask(service, question = 'Hi') {
  await service.chat().user(question);
  await service.send();
  return service;
}

/** Silences a console method for the test. Gives a function that lists what it got. */
export function logged(test, method) {
  const { mock } = test.mock.method(console, method, () => {});
  return () => mock.calls.map((made) => made.arguments[0]);
}

/** What any server insists on. */
export function assertValidRequest({ messages }) {
  const [ids, awaited] = [new Set(), []];
  for (const { role, content, tool_calls: made, tool_call_id: answered } of messages) {
    assert.ok(['system', 'developer', 'user', 'assistant', 'tool'].includes(role), `the role ${role}`);
    assert.ok(content.isWellFormed());
    assert.equal(answered, awaited.shift(), 'each call has one result, right after it');
    assert.equal(role === 'tool', answered !== undefined);
    assert.notEqual(made?.length, 0);
    if (role === 'assistant') assert.ok(made || content.trim(), 'an assistant message is not empty');
    for (const {
      id,
      function: { name, arguments: args },
    } of made ?? []) {
      assert.ok(id && name && !ids.has(id), `the call ${id} has a name and an id of its own`);
      assert.equal(JSON.stringify(JSON.parse(args))[0], '{');
      ids.add(id);
      awaited.push(id);
    }
  }
  assert.deepEqual(awaited, []);
}
