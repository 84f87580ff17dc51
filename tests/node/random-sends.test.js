// Hooks, tools, listeners and outside code all meddle with a send, at random moments.
import assert from 'node:assert/strict';
import { it } from 'node:test';
import { ChatService, OpenAIChatService, ResultBuilder, openAICompatible } from 'chatkeep';
import { seeded, seeds } from './support/random.js';
import {
  ask,
  assertValidRequest,
  call,
  finish,
  idle,
  logged,
  mockFetch,
  newConfig,
  newTool,
  ok,
  openAIConfig,
  text,
  thought,
  toChunk,
} from './support/service.js';

const DOWN = new Error('the server is down');

class Relaying extends OpenAIChatService {
  async *createStream(signal) {
    yield* super.createStream(signal);
  }
}

async function runScenario(seed, timers, counts) {
  const random = seeded(seed);
  const [bodies, unsettled, unexpected, runs] = [[], new Set(), [], []];
  let [fuel, made] = [25, 0];

  async function pause() {
    for (let ticks = random.below(12); ticks > 0; ticks -= 1) await null;
    if (random.chance(0.3)) await idle();
  }

  function events() {
    if (fuel <= 0) return [text('calm'), finish()];
    // Ids repeat between rounds, as on some servers; `n` tells the calls apart.
    const calls = random.upTo(2, (at) =>
      call(`c${at}`, random.pick(['t', 't', 'gone']), random.pick([`{"n":${(made += 1)}}`, '{"n":']), at),
    );
    fuel -= calls.length / 2;
    const reason = random.pick(['stop', 'tool_calls', 'tool_calls', 'length']);
    // A reply that is cut before it has said anything is an error.
    return [
      ...random.some([thought('hm'), text('a'), text('b')]),
      ...(reason === 'length' ? [text('c')] : []),
      ...calls,
      finish(reason),
    ];
  }

  async function* create(body) {
    bodies.push(body);
    for (const event of events()) {
      await pause();
      if (fuel > 0 && random.chance(0.03)) throw DOWN;
      yield toChunk(event);
    }
  }

  const settings = { maxToolCallRounds: 2, maxResends: 3, userPromptPaths: ['u.md'], files: { 'u.md': 'Context' } };
  const fetch = (url, init) => (bodies.push(JSON.parse(init.body)), mockFetch([events()]).fetch(url, init));
  const service = await random.pick([
    ...[OpenAIChatService, Relaying].map(
      (Class) => () => new Class({ chat: { completions: { create } } }, openAIConfig(), newConfig(settings)),
    ),
    () =>
      ChatService.create({ ai: openAICompatible({ baseURL: 'http://localhost/v1', model: 'm', fetch }), ...settings }),
  ])();

  const actions = {
    send: () => service.send(),
    ask: () => ask(service),
    interrupt: () => service.interrupt(random.chance(0.5)),
    resend: () => service.setNeedsResend(),
    queue: () =>
      service.queue()[random.pick(['user', 'assistant', 'reasoning', 'tool'])](random.pick(['q', '']), undefined),
    write: () => service.chat().user('w'),
    inject: () => service.injectToolCall('t', {}),
    init: () => service.init(),
    clear: () => (random.chance(0.5) ? service.chat().clear(true) : (service.clear(), equip())),
  };

  function meddle(chance = 0.2) {
    if (fuel <= 0 || !random.chance(chance)) return undefined;
    fuel -= 1;
    const name = random.pick([...Object.keys(actions), 'send', 'interrupt']);
    counts[name] = (counts[name] ?? 0) + 1;
    const done = (async () => actions[name]())()
      .catch((error) => error === DOWN || error.code === 'AI_CHAT_RESEND_LIMIT' || unexpected.push(error))
      .then(() => unsettled.delete(done));
    unsettled.add(done);
    return done;
  }

  async function callback() {
    await (random.chance(0.5) ? meddle() : pause().then(() => meddle()));
  }

  function equip() {
    const outcomes = [
      () => ok('r'),
      () => ResultBuilder.from([ok('1'), ok('2')]).build(),
      () => Promise.reject(DOWN),
      () => {},
    ];
    service.tools().add(newTool('t', ({ n }) => (runs.push(n), callback().then(random.pick(outcomes)))));
    for (const event of ['before', 'after', 'error']) service.tools().hook()[event]().do(callback);
    service.chat().hook().message('user', 'assistant', 'tool', 'reasoning').do(callback);
    service.stream().hook().chunks().do(callback);
  }

  equip();
  for (const phase of ['beforeSendLoop', 'beforeSend', 'afterSend', 'afterSendLoop'])
    service.hook()[phase]().do(callback);
  service.subscribe(() => void (service.getSnapshot(), meddle(0.02)));
  for (let step = 0; step < 12; step += 1) await (meddle(1), pause());

  // Nothing here waits for anything outside, so what has not settled after many turns never will.
  const isBusy = () => unsettled.size > 0 || service.getSnapshot().status !== 'idle';
  for (let turn = 0; turn < 5000 && isBusy(); turn += 1) await (timers.tick(10), idle());
  assert.ok(!isBusy(), 'something is stuck');
  assert.deepEqual(unexpected, []);

  fuel = 0;
  await ask(service);
  const messages = service.chat().messages();
  assert.equal(messages.findLast(({ content }) => content === 'calm' || content === 'Hi').content, 'calm');
  messages.forEach(({ tool_calls: calls = [] }, at) => {
    for (const { id } of calls)
      assert.ok(
        messages.slice(at).some((later) => later.tool_call_id === id),
        `${id} is answered`,
      );
  });
  const numbered = runs.filter(Boolean);
  assert.equal(new Set(numbered).size, numbered.length, 'no call ran twice');
  bodies.forEach(assertValidRequest);
  counts.requests = (counts.requests ?? 0) + bodies.length;
}

it('nothing deadlocks, every promise settles and every request is valid', async (test) => {
  test.mock.timers.enable({ apis: ['setTimeout'] });
  // Node's warning about mock timers comes first.
  await idle();
  const [errors, counts] = [logged(test, 'error'), {}];
  for (const seed of seeds(400)) {
    await runScenario(seed, test.mock.timers, counts).catch((cause) =>
      Promise.reject(new Error(`seed ${seed}: ${cause.message}`, { cause })),
    );
  }
  assert.deepEqual(errors(), []);
  test.diagnostic(JSON.stringify(counts));
});
