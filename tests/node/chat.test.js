import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { Prompt, chatFromJSON } from 'chatkeep';
import { Scripted, ask, idle, lines, never, newGate, overClient, toolCall } from './support/service.js';

const UUID = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/;

function writeAll(writer) {
  return Promise.all([
    writer.user('u'),
    writer.assistant('a', [toolCall('c', 'tide')]),
    writer.tool('t', 'c'),
    writer.reasoning('r'),
  ]);
}

const WRITTEN = [
  { role: 'user', content: 'u', origin: 'user' },
  { role: 'assistant', content: 'a', origin: 'model', tool_calls: [toolCall('c', 'tide')] },
  { role: 'tool', content: 't', origin: 'tool', tool_call_id: 'c' },
  { role: 'reasoning', content: 'r', origin: 'model' },
];

describe('writing', () => {
  for (const place of ['chat', 'queue']) {
    it(`to the ${place} keeps its order without being awaited, and precedes a send`, async () => {
      const service = new Scripted();
      writeAll(service[place]());
      await service.send();
      const messages = service.chat().messages();
      assert.deepEqual(
        messages.slice(0, 4).map(({ id, createdAt, ...rest }) => rest),
        WRITTEN,
      );
      assert.ok(messages.every(({ createdAt }) => createdAt instanceof Date));
      assert.equal(new Set(messages.map(({ id }) => id)).size, 5);
      assert.equal(service.seen[0].length, 4);
    });
  }

  it('takes an origin', async () => {
    const service = new Scripted();
    const queue = service.queue();
    await Promise.all([
      queue.user('u', 'hook'),
      queue.assistant('a', undefined, 'hook'),
      queue.tool('t', 'c', 'hook'),
      queue.reasoning('r', 'hook'),
    ]);
    await service.send();
    assert.deepEqual(
      service
        .chat()
        .messages()
        .map(({ origin }) => origin),
      ['hook', 'hook', 'hook', 'hook', 'model'],
    );
  });

  it('to the chat resolves after its hooks', async () => {
    const [chat, gate] = [new Scripted().chat(), newGate()];
    chat.hook().message('user').do(gate);
    const written = chat.user('Hi').then(() => 'written');
    assert.equal(await Promise.race([written, idle()]), undefined);
    gate.open();
    assert.equal(await written, 'written');
  });

  it('to the queue never waits for a send, and fires hooks when drained', async () => {
    const gate = newGate();
    const [service, heard] = [new Scripted([[gate, never]]), []];
    service
      .chat()
      .hook()
      .message('user')
      .do(({ content }) => heard.push(content));
    const sent = service.send();
    await gate.reached;
    await service.queue().user('Later');
    assert.deepEqual([heard, lines(service)], [[], []]);
    service.interrupt();
    await sent;
    assert.deepEqual([heard, lines(service)], [['Later'], ['user: Later']]);
  });

  it('rejects what is not a message', async () => {
    const service = new Scripted();
    for (const writer of [service.chat(), service.queue()]) {
      await assert.rejects(writer.user(42), TypeError);
      await assert.rejects(writer.assistant('', [{ id: 'c' }]), TypeError);
    }
    await service.send();
    assert.deepEqual(service.seen, [[]]);
  });
});

describe('a chat', () => {
  it('gives a fresh array without the system message', async () => {
    const chat = new Scripted().chat();
    assert.equal(chat.getSystem(), null);
    chat.system().add(new Prompt('', 'Be brief'));
    await chat.user('Hi');
    chat.messages().pop();
    assert.deepEqual(
      chat.messages().map(({ role }) => role),
      ['user'],
    );
    const { createdAt, ...system } = chat.getSystem();
    assert.deepEqual(system, { role: 'system', content: 'Be brief', origin: 'system' });
    assert.ok(createdAt instanceof Date);
  });

  it('is cleared in place, and drops its hooks unless told to retain them', async () => {
    const [chat, heard] = [new Scripted().chat(), []];
    const root = chat.system();
    root.prompt('a').setContent('A');
    chat
      .hook()
      .message('user')
      .do(({ content }) => heard.push(content));
    chat.clear(true);
    await chat.user('retained');
    chat.clear();
    assert.deepEqual([chat.messages(), chat.getSystem()], [[], null]);
    await chat.user('dropped');
    assert.deepEqual(heard, ['retained']);
    assert.equal(chat.system(), root);
  });
});

describe('a chat as JSON', () => {
  async function filled() {
    const chat = new Scripted().chat();
    chat.system().prompt('tone').setContent('Dry');
    await writeAll(chat);
    return chat;
  }

  it('has a session id, the tree and ISO dates', async () => {
    const chat = await filled();
    const { sessionId, systemPrompt, messages } = chat.toJSON();
    assert.match(sessionId, UUID);
    assert.deepEqual(systemPrompt.components, [
      { type: 'container', title: 'tutorials', components: [], id: 'tutorials' },
      { type: 'prompt', title: 'tone', content: 'Dry', id: 'tone' },
    ]);
    assert.deepEqual(
      messages,
      chat.messages().map((message) => ({ ...message, createdAt: message.createdAt.toISOString() })),
    );
    assert.equal(new Scripted().chat().toJSON().systemPrompt, null);
  });

  it('comes back as a detached chat without hooks', async (test) => {
    const [chat, hook] = [await filled(), test.mock.fn()];
    chat.hook().message('user').do(hook);
    const copy = chatFromJSON(JSON.parse(JSON.stringify(chat)));
    assert.deepEqual([copy.toJSON(), copy.messages()], [chat.toJSON(), chat.messages()]);
    await copy.user('More');
    assert.deepEqual([copy.messages().length, chat.messages().length, hook.mock.callCount()], [5, 4, 0]);
  });

  it('is given a session id if it has none', () => {
    assert.match(chatFromJSON({ systemPrompt: null, messages: [] }).toJSON().sessionId, UUID);
  });

  it('is restored into a service, which goes on from it', async () => {
    const json = (await filled()).toJSON();
    const { service, bodies } = overClient();
    await service.chat().user('Replaced');
    await service.chat().restore(json);
    assert.deepEqual(service.chat().toJSON(), json);
    await ask(service);
    assert.deepEqual(
      bodies[0].messages.map(({ content }) => content),
      ['tone\n    Dry', 'u', 'a', 't', 'Hi'],
    );
  });

  it('throws for an unknown node, role or date, and changes nothing', async () => {
    const chat = await filled();
    const json = chat.toJSON();
    const withMessage = (fields) => ({ systemPrompt: null, messages: [{ ...json.messages[0], ...fields }] });
    for (const bad of [
      { systemPrompt: { type: 'poem' }, messages: [] },
      withMessage({ role: 'pilot' }),
      withMessage({ createdAt: 'soon' }),
      {},
    ]) {
      assert.throws(() => chatFromJSON(bad), TypeError);
      assert.throws(() => chat.restore(bad), TypeError);
    }
    assert.deepEqual(chat.toJSON(), json);
  });
});
