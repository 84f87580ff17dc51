// Every way of asking: its options, its result, and what it remembers.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, defineTool } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { z } from 'zod4';
import { brief, calls, finish, lines, newGate, newTool, ok, says, text, thought } from './support/service.js';
import { open, refusal, until } from './support/stored-service.js';

const PRIVATE = { model: 'private', temperature: 0, user: 'sk-secret', provider: { zdr: true, apiKey: 'sk-secret' } };
const SEATS = z.object({ seats: z.number() });
const tools = [
  defineTool({ name: 'book', needsApproval: true, execute: () => 'Booked' }),
  defineTool({ name: 'pick' }),
];
const firstId = (service) => service.getSnapshot().messages[0].id;
const queued = (service) => service.getSnapshot().queued.map(({ content }) => content);

/** Each has the first reply of a turn, and a way to ask again in that turn. */
const WAYS = {
  'a bare send': [refusal, (service) => service.send()],
  send: [refusal, (service, options) => service.send({ ...options })],
  retry: [refusal, (service, options) => service.retry(options)],
  edit: [says('{"seats":1}'), (service, options) => service.edit(firstId(service), 'Two', options)],
  regenerate: [says('{"seats":1}'), (service, options) => service.regenerate(undefined, options)],
  continue: [[text('{"seats":'), finish('length')], (service, options) => service.continue(options)],
  approve: [calls('book'), (service, options) => service.approve('c0', options)],
  deny: [calls('book'), (service, options) => service.deny('c0', 'No', options)],
  respond: [calls('pick'), (service, options) => service.respond('c0', 'Red', options)],
};

for (const [name, [first, again]] of Object.entries(WAYS)) {
  describe(name, () => {
    async function begun(second) {
      const opened = await open([first, says(name === 'continue' ? second.replace('{"seats":', '') : second)], {
        tools,
      });
      await opened.service.send({ text: 'One', request: PRIVATE, output: SEATS }).catch(() => undefined);
      return opened;
    }

    it('repeats the options of its turn, and resolves as send does', async () => {
      const { service, bodies } = await begun('{"seats":2}');
      const result = await again(service);
      const { model, temperature, user, response_format: format } = bodies()[1];
      assert.deepEqual([model, temperature, user, !!format], ['private', 0, 'sk-secret', name !== 'continue']);
      if (name === 'a bare send') assert.equal(result, undefined);
      else
        assert.deepEqual([result.message.id, result.output], [service.getSnapshot().messages.at(-1).id, { seats: 2 }]);
    });

    it('has the model, routing and schema after a reload, and no file has a credential', async () => {
      const { reopen, bodies, file } = await begun('{"seats":"many"}');
      const service = await reopen();
      await assert.rejects(again(service), { code: 'AI_CHAT_INVALID_OUTPUT' });
      const { model, temperature, provider, user } = bodies()[1];
      assert.deepEqual([model, temperature, provider, user], ['private', 0, { zdr: true }, undefined]);
      assert.equal(service.getSnapshot().error.code, 'AI_CHAT_INVALID_OUTPUT');
      assert.doesNotMatch(await file(), /sk-/);
    });

    if (name === 'a bare send') return;

    it("lays its own options over its turn's, and refuses any that it does not know", async () => {
      const { service, bodies } = await begun('Plain');
      await assert.rejects(again(service, { model: 'other' }), { name: 'TypeError', message: /no option "model"/ });
      await assert.rejects(again(service, { signal: AbortSignal.abort() }), { name: 'AbortError' });
      const result = await again(service, { request: { model: 'other', user: undefined }, output: null });
      const { model, temperature, user, response_format: format } = bodies()[1];
      assert.deepEqual(
        [model, temperature, user, format, 'output' in result],
        ['other', 0, undefined, undefined, false],
      );
    });
  });
}

describe("a turn's options", () => {
  it("are laid over the service's as they are now, and do not reach the next turn", async () => {
    const { service, bodies } = await open([refusal], { request: { seed: 1 } });
    await service.send({ text: 'One', request: { model: 'private' } }).catch(() => undefined);
    service.config.request = { seed: 2, model: 'new' };
    await service.retry();
    await service.send({ text: 'Two' });
    assert.deepEqual(
      bodies().map(({ model, seed }) => `${model} ${seed}`),
      ['private 1', 'private 2', 'new 2'],
    );
  });

  it('belong to the version in view, and go with a fork', async () => {
    const { service, storage, models } = await open();
    const { message } = await service.send({ text: 'One' });
    await service.regenerate(undefined, { request: { model: 'large' } });
    await service.regenerate();
    const chatFileName = await new ChatLibrary(storage).fork('a.jsonl');
    await service.switchBranch(message.id);
    await service.continue();
    await service.edit(firstId(service), 'Two');
    assert.deepEqual(models(), ['m', 'large', 'large', 'm', 'm']);
    const chat = (request) => ({ message: { content: request.model } });
    const fork = await ChatService.create({ chat, storage, chatFileName });
    assert.equal((await fork.regenerate()).message.content, 'large');
  });

  it('are stored before anything waits, also for a question that chat().user() wrote', async () => {
    const { service, reopen, models } = await open();
    await service.chat().user('One');
    await Promise.all([service.send({ request: { model: 'private' } }), service.interrupt()]);
    await (await reopen()).retry();
    assert.deepEqual(models(), ['private']);
  });

  it('go with a fork or a restored copy of a turn that has no reply', async () => {
    const { service, storage } = await open([refusal]);
    await service.chat().user('One');
    await assert.rejects(service.send({ request: PRIVATE }));
    const chat = ({ model, user }) => ({ message: { content: `${model} ${user}` } });
    const fork = await ChatService.create({
      chat,
      storage,
      chatFileName: await new ChatLibrary(storage).fork('a.jsonl'),
    });
    const restored = await ChatService.create({ chat });
    await restored.chat().restore(service.chat().toJSON());
    for (const copy of [fork, restored]) assert.equal((await copy.retry()).message.content, 'private undefined');
  });

  it('force a call once in a turn, and again only if asked to', async () => {
    const { service, bodies } = await open([calls('t'), says('A'), says('B'), says('C')], { tools: [newTool('t')] });
    const request = { tool_choice: 'required' };
    await service.send({ text: 'One', request });
    await service.continue();
    await service.send();
    await service.send({ request });
    await service.edit(firstId(service), 'Two');
    assert.deepEqual(
      bodies().map((body) => 'tool_choice' in body),
      [true, false, false, false, true, true],
    );
  });

  it('outlast the erasure of their question, and hold in a chat that was opened from its end', async () => {
    const { service, reopen, models } = await open([says('Hi'), calls('book')], { tools, last: 1 });
    await service.send({ text: 'Hello' });
    await service.send({ text: 'Book', request: { model: 'private' } });
    await service.erase(
      service
        .chat()
        .messages()
        .findLast(({ role }) => role === 'user').id,
    );
    await (await reopen()).approve('c0');
    assert.deepEqual(models(), ['m', 'private', 'private']);
  });

  it("cannot name one of the service's tools, and may add others", async () => {
    const { service, bodies } = await open([], { tools });
    await assert.rejects(service.send({ text: 'One', request: { tools: [tools[0].toOpenAI()] } }), {
      name: 'TypeError',
      message: /"book".*activeTools/,
    });
    assert.deepEqual(lines(service), []);
    await service.send({ text: 'One', request: { tools: [{ type: 'web_search' }] } });
    assert.deepEqual(
      bodies()[0].tools.map((tool) => tool.function?.name ?? tool.type),
      ['web_search', 'book', 'pick'],
    );
  });
});

describe('retry', () => {
  for (const how of ['in the same tab', 'after a reload']) {
    const retried = async ({ service, reopen }) => {
      const own = how === 'after a reload' ? await reopen() : service;
      await own.retry();
      return own;
    };

    it(`${how} repeats a regenerate that came to nothing, with its model`, async () => {
      const opened = await open([says('A'), says('B'), refusal, says('C')]);
      const { message } = await opened.service.send({ text: 'One' });
      await opened.service.send({ text: 'Two' });
      await assert.rejects(opened.service.regenerate(message.id, { request: { model: 'large' } }));
      assert.equal(lines(opened.service).length, 4);
      assert.deepEqual(
        [lines(await retried(opened)), opened.models().at(-1)],
        [['user: One', 'assistant: C'], 'large'],
      );
    });

    it(`${how} repeats a continue that failed`, async () => {
      const opened = await open([[text('Hal'), finish('length')], refusal, says('f')]);
      await opened.service.send({ text: 'One' });
      await assert.rejects(opened.service.continue());
      assert.deepEqual(lines(await retried(opened)), ['user: One', 'assistant: Half']);
    });

    it(`${how} gives a stopped reply, or one that does not fit its schema, another version`, async () => {
      for (const isStopped of [true, false]) {
        const opened = await open([says('Half'), says('{"seats":1}')]);
        const hook = opened.service
          .stream()
          .hook()
          .chunks('content')
          .do(() => isStopped && opened.service.interrupt());
        await opened.service.send({ text: 'One', output: SEATS }).catch(() => undefined);
        hook.dispose();
        const { messages } = (await retried(opened)).getSnapshot();
        assert.deepEqual([brief(messages), messages[1].versions.length], [['user: One', 'assistant: {"seats":1}'], 2]);
      }
    });

    it(`${how} goes on from a tool's result, and asks nothing if nothing failed`, async (test) => {
      const execute = test.mock.fn(() => ok('Low'));
      const opened = await open([calls('t'), refusal], { tools: [newTool('t', execute)] });
      await assert.rejects(opened.service.send({ text: 'One' }));
      const service = await retried(opened);
      assert.deepEqual(await service.retry(), { message: null });
      assert.deepEqual(
        [lines(service).at(-1), execute.mock.callCount(), opened.bodies().length],
        ['assistant: ok', 1, 3],
      );
    });

    it(`${how} answers an edit that was stopped during another tab's turn`, async () => {
      const gate = newGate();
      const opened = await open([says('A'), () => gate().then(refusal), says('B')]);
      const [{ service }, other] = [opened, await opened.reopen()];
      await service.send({ text: 'One', request: { model: 'private' } });
      const elsewhere = other.send({ text: 'Two' }).catch(() => undefined);
      await until(service, ({ status }) => status === 'elsewhere');
      await Promise.all([service.edit(firstId(service), 'Typed'), service.interrupt()]);
      assert.match(await opened.file(), /Typed/);
      gate.open();
      await elsewhere;
      assert.deepEqual(
        [lines(await retried(opened)), opened.models().at(-1)],
        [['user: Typed', 'assistant: B'], 'private'],
      );
    });
  }
});

describe('a message that is typed ahead', () => {
  it('waits behind a call that its writer has not seen, and has its turn after the decision', async () => {
    for (const isReloaded of [false, true]) {
      const { service, reopen, models } = await open([calls('book'), says('Done'), says('Summary')], { tools });
      const sends = [service.send({ text: 'Book' }), service.send({ text: 'Sum up', request: { model: 'small' } })];
      assert.deepEqual((await Promise.all(sends))[1], { message: null });
      const own = isReloaded ? await reopen() : service;
      assert.deepEqual([own.getSnapshot().status, queued(own)], ['approval', ['Sum up']]);
      assert.equal((await own.approve('c0')).message.content, 'Done');
      assert.deepEqual(lines(own).slice(2), ['tool: Booked', 'assistant: Done', 'user: Sum up', 'assistant: Summary']);
      assert.deepEqual(models(), ['m', 'm', 'small']);
    }
  });

  it('goes first when a later question sets the call aside', async () => {
    const { service } = await open([calls('book'), says('A'), says('B')], { tools });
    await Promise.all([service.send({ text: 'Book' }), service.send({ text: 'Ahead' })]);
    assert.equal((await service.send({ text: 'Never mind' })).message.content, 'B');
    assert.equal(service.chat().messages()[2].outcome, 'denied');
    assert.deepEqual(lines(service).slice(3), ['user: Ahead', 'assistant: A', 'user: Never mind', 'assistant: B']);
  });

  for (const [way, ask] of Object.entries({ 'a bare send': undefined, 'a new question': { text: 'Four' } })) {
    it(`gets an answer of its own from its own model, after a reload and ${way}`, async () => {
      const gate = newGate();
      const { service, reopen, models } = await open([gate, says('A'), says('B'), says('C')]);
      const sends = ['One', 'Two', 'Three'].map((words) => service.send({ text: words, request: { model: words } }));
      await gate.reached;
      service.dispose();
      await Promise.all(sends);
      const reloaded = await reopen();
      await reloaded.send(ask);
      const words = lines(reloaded).map((line) => line.split(' ')[1]);
      assert.deepEqual(words.slice(0, 6), ['One', 'A', 'Two', 'B', 'Three', 'C']);
      assert.deepEqual(models().slice(1, 4), ['One', 'Two', 'Three']);
    });
  }
});

describe('regenerate', () => {
  it('that gives only reasoning leaves the old reply in view, and can be retried', async () => {
    const { service, reopen, models } = await open([says('Old'), [thought('Hm'), finish('stop')], says('New')]);
    await service.send({ text: 'One' });
    assert.deepEqual(await service.regenerate(undefined, { request: { model: 'large' } }), { message: null });
    const reloaded = await reopen();
    assert.deepEqual(lines(reloaded), ['user: One', 'assistant: Old']);
    assert.deepEqual([(await reloaded.retry()).message.content, models().at(-1)], ['New', 'large']);
  });

  it('is not the only way of asking that refuses to send nothing after an erasure', async () => {
    const { service, bodies } = await open([says('Plain')]);
    await assert.rejects(service.send({ text: 'One', output: SEATS }));
    await service.erase(firstId(service));
    await assert.rejects(service.retry(), TypeError);
    await service.erase(firstId(service));
    await assert.rejects(service.send(), TypeError);
    assert.equal(bodies().length, 1);
  });

  it('refuses a reply whose question was erased, and still redoes a greeting', async () => {
    const { service, bodies } = await open([], { systemPrompt: 'Greet.' });
    await service.send();
    await service.regenerate();
    await service.send({ text: 'One' });
    await service.erase(service.chat().messages()[1].id);
    await assert.rejects(service.regenerate(), { name: 'TypeError', message: /follows no question/ });
    await service.erase(firstId(service));
    await assert.rejects(service.regenerate(), { name: 'TypeError', message: /follows no question/ });
    assert.equal(bodies().length, 3);
  });
});

describe('a callback that asks its own service', () => {
  /** Each installs a callback that runs in a turn with one call of the tool `t`. */
  const CALLBACKS = {
    'a service hook': (service, callback) => service.hook().afterSend().do(callback),
    'a message hook': (service, callback) => service.chat().hook().message('tool').do(callback),
    'a tool hook': (service, callback) => service.tools().hook().before().do(callback),
    'a tool': (service, callback) => {
      service.tools().clear();
      service.tools().add(defineTool({ name: 't', execute: () => callback().then(() => 'done') }));
    },
    prepare: (service, callback) => (service.config.prepare = callback),
    prepareStep: (service, callback) => (service.config.prepareStep = callback),
    stopWhen: (service, callback) => (service.config.stopWhen = callback),
  };

  for (const [name, install] of Object.entries(CALLBACKS)) {
    async function asking(isAtOnce) {
      const { service } = await open([calls('t')], { tools: [newTool('t')] });
      let resolve;
      const inner = new Promise((given) => (resolve = given));
      let isFirst = true;
      install(service, async () => {
        if (!isFirst) return;
        isFirst = false;
        if (!isAtOnce) await null;
        resolve(await service.send({ text: 'Later' }));
      });
      return { service, inner, sent: service.send({ text: 'One' }) };
    }

    it(`from ${name} is answered after the turn, and resolves at once`, async () => {
      const { service, inner, sent } = await asking(true);
      assert.deepEqual([await inner, (await sent).message.content], [{ message: null }, 'ok']);
      await until(service, ({ status }) => status === 'idle');
      assert.deepEqual(lines(service).slice(-3), ['assistant: ok', 'user: Later', 'assistant: ok']);
    });

    it(`from ${name}, after an await, waits until an interrupt`, async () => {
      const { service, inner, sent } = await asking(false);
      await until(service, (snapshot) => snapshot.queued.length > 0);
      service.interrupt();
      await Promise.all([inner, sent, until(service, ({ status }) => status === 'idle')]);
      assert.deepEqual([lines(service).includes('user: Later'), lines(service).at(-1)], [true, 'assistant: ok']);
    });
  }

  it('may decide calls after it has asked a person', async () => {
    const { service } = await open([calls('book', 'book')], { tools });
    service
      .hook()
      .afterSend()
      .do(async () => {
        for (const { id } of service.pendingApprovals()) await Promise.resolve().then(() => service.approve(id));
      });
    assert.equal((await service.send({ text: 'Book' })).message.content, 'ok');
  });
});

describe("a snapshot's canRetry", () => {
  const ignore = () => undefined;
  const CASES = {
    'an empty chat': [false, [], ignore],
    'a whole reply': [false, [says('Yes')], (service) => service.send({ text: 'One' })],
    'a call that waits': [false, [calls('book')], (service) => service.send({ text: 'One' })],
    'a failed send': [true, [refusal], (service) => service.send({ text: 'One' }).catch(ignore)],
    'a failed regenerate': [
      true,
      [says('Yes'), refusal],
      (service) =>
        service
          .send({ text: 'One' })
          .then(() => service.regenerate())
          .catch(ignore),
    ],
    'a failed continue': [
      true,
      [[text('Ye'), finish('length')], refusal],
      (service) =>
        service
          .send({ text: 'One' })
          .then(() => service.continue())
          .catch(ignore),
    ],
  };
  for (const [name, [expected, replies, begin]] of Object.entries(CASES)) {
    it(`says whether retry asks after ${name}, also after a reload`, async () => {
      const { service, reopen, bodies } = await open([...replies, says('Again')], { tools });
      await begin(service);
      const reloaded = await reopen();
      assert.deepEqual([service.getSnapshot().canRetry, reloaded.getSnapshot().canRetry], [expected, expected]);
      const retried = reloaded.retry();
      assert.equal(reloaded.getSnapshot().canRetry, false);
      await retried;
      assert.deepEqual([bodies().length > replies.length, reloaded.getSnapshot().canRetry], [expected, false]);
    });
  }

  it('is true after a reply that does not fit its schema', async () => {
    const { service } = await open([says('{}')]);
    await assert.rejects(service.send({ text: 'One', output: SEATS }), { code: 'AI_CHAT_INVALID_OUTPUT' });
    assert.equal(service.getSnapshot().canRetry, true);
  });
});

describe('setModel', () => {
  it('sends later requests to the new model alone, and refuses what is no model', async () => {
    const { service, bodies } = await open([says('First')]);
    await service.send({ text: 'One' });
    service.setModel({ chat: ({ messages }) => ({ message: { content: `Saw ${messages.length}` } }) });
    for (const bad of [{}, { ai: {} }, null]) assert.throws(() => service.setModel(bad), TypeError);
    assert.deepEqual([(await service.send({ text: 'Two' })).message.content, bodies().length], ['Saw 3', 1]);
  });
});
