import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { types } from 'node:util';
import { ChatService, ChatServiceConfiguration, Prompt, PromptContainer, chatFromJSON, defineTool } from 'chatkeep';
import {
  Scripted,
  ask,
  assertValidRequest,
  call,
  calls,
  finish,
  lines,
  logged,
  newTool,
  ok,
  overClient,
  results,
  text,
  thought,
  toolCall,
} from './support/service.js';

const trap = () => {
  throw new Error('a trap');
};

const VALUES = {
  'a cycle': () => ((value) => Object.assign(value, { self: value, components: [value], choices: [value] }))({}),
  'a BigInt': () => 1n,
  'a symbol': () => Symbol('odd'),
  'a function': () => trap,
  'throwing getters': () =>
    new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : trap()), ownKeys: trap, has: trap }),
  'a revoked proxy': () => (({ proxy, revoke }) => (revoke(), proxy))(Proxy.revocable({}, {})),
  'no prototype': () => Object.create(null),
  'a __proto__ key': () => JSON.parse('{"__proto__":{"polluted":true}}'),
  'deep nesting': () => JSON.parse('['.repeat(3000) + ']'.repeat(3000)),
  'a huge sparse array': () => Object.assign([], { length: 2 ** 32 - 1 }),
  'half an emoji': () => 'a\ud83d',
  'not a number': () => NaN,
};

const viaTool = (onExecute) => (service) => (service.tools().add(newTool('t', onExecute)), service.send());
const replying = (...events) => new Scripted([events]).send();

/** Each may throw or reject. The service's first reply calls the tool `t`. */
const USES = (value) => [
  (service) => service.chat().user(value),
  (service) => service.queue().tool('x', value, value),
  (service) => service.chat().assistant('', value),
  (service) => service.chat().assistant('', [{ ...toolCall('c', value, value), extra: value }]),
  (service) => service.chat().restore(value),
  (service) =>
    service.chat().restore({
      messages: [{ role: 'assistant', content: 'x', id: value, echo: { chatkeep_origin: value, tool_calls: value } }],
    }),
  (service) =>
    service.chat().restore({ sessionId: value, messages: [{ role: 'user', content: 'x', createdAt: value }] }),
  (service) =>
    service
      .chat()
      .hook()
      .message(value)
      .do(() => {}),
  (service) =>
    service
      .chat()
      .hook()
      .message()
      .regex(value)
      .maxTriggers(value)
      .do(() => {}),
  (service) =>
    service
      .hook()
      .beforeSend()
      .do(() => value),
  (service) =>
    service
      .stream()
      .hook()
      .chunks()
      .do(() => value),
  (service) =>
    service
      .stream()
      .hook()
      .chunks()
      .do(() => Promise.reject(value)),
  (service) => service.injectToolCall(value),
  (service) => (service.tools().add(newTool('t')), service.injectToolCall('t', value)),
  (service) => service.tools().add(Object.defineProperty(newTool('t'), 'idempotent', { get: () => value.anything })),
  (service) => (
    service.tools().add(newTool('t')),
    service
      .tools()
      .hook()
      .after()
      .do((result) => void (result.result = value))
  ),
  (service) => service.tools().add(defineTool({ name: 't', execute: () => value })),
  viaTool(() => value),
  viaTool(() => ok(value)),
  viaTool(() => ({ result: 'x', status: 'error', error: value })),
  viaTool(() => Promise.reject(value)),
  () => new Prompt(value, value).compose(),
  () => new ChatServiceConfiguration(value),
  () => chatFromJSON({ systemPrompt: value, messages: [] }),
  () => replying(value),
  () => replying(text(value), call(value, value, value, value), finish(value)),
  () => replying(() => Promise.reject(value)),
  () => overClient([[{ choices: [{ delta: value }] }, { choices: value }, finish()]]).service.send(),
  async () => (await ChatService.create({ chat: async () => value })).send(),
  ...['maxToolCallRounds', 'systemPrompt', 'userPromptPaths', 'hooksDir', 'files', 'contextWindow'].map(
    (key) => () => overClient([], {}, { [key]: value }).service.send(),
  ),
];

describe('a service goes on, with valid requests, after it is given', () => {
  for (const [name, make] of Object.entries(VALUES)) {
    it(name, async (test) => {
      for (const method of ['error', 'warn']) logged(test, method);
      for (const use of USES(make())) {
        const { service, bodies } = overClient([calls('t')]);
        try {
          await use(service);
        } catch (error) {
          // Not instanceof, which a proxy can trap.
          assert.ok(!types.isNativeError(error) || error.name !== 'RuntimeError', `${use} trapped`);
        }
        await assert.doesNotReject(ask(service), String(use));
        assert.equal(service.getSnapshot().messages.at(-1).content, 'ok', String(use));
        assert.equal(results(service).filter((result) => result.tool_call_id === 'c0').length, 1, String(use));
        for (const body of bodies) assertValidRequest(JSON.parse(JSON.stringify(body)));
      }
      assert.equal({}.polluted, undefined);
    });
  }
});

it('__proto__ in arguments is a key like any other', async () => {
  const service = new Scripted([[call('c', 't', '{"__proto__":{"polluted":true}}')]]);
  service.tools().add(newTool('t', (args) => ok(`${Object.keys(args)} ${args.polluted}`)));
  assert.equal(results(await ask(service))[0].content, '__proto__ undefined');
});

describe('an emoji that is split over events is whole again', () => {
  const pieces = [
    thought('\ud83d'),
    text('a\ud83c'),
    thought('\udc1a'),
    text('\udf0a'),
    call('c', 't', '{"e":"\ud83c'),
    call('c', 't', '\udf0a"}'),
    text('\ud83c'),
    finish(),
  ];
  const services = {
    'from createStream': () => new Scripted([pieces]),
    'from a client': () => overClient([pieces]).service,
  };
  for (const [source, make] of Object.entries(services)) {
    it(source, async () => {
      const service = make();
      service.tools().add(newTool('t', ({ e }) => ok(`${e}\ud83c`)));
      await service.send();
      assert.deepEqual(lines(service), ['reasoning: 🐚', 'assistant: a🌊\ufffd', 'tool: 🌊\ufffd', 'assistant: ok']);
      assert.ok(
        service
          .stream()
          .chunks()
          .every((chunk) => (chunk.text ?? '').isWellFormed()),
      );
    });
  }

  it("from an app's ai", async () => {
    const streamRequest = async ({ onChunk }) => (onChunk('\ud83c'), onChunk('\udf0a'), '🌊');
    const service = await ask(await ChatService.create({ ai: { fetchRequest: trap, streamRequest } }));
    assert.deepEqual(
      [
        lines(service)[1],
        service
          .stream()
          .chunks()
          .map((chunk) => chunk.text)
          .join(''),
      ],
      ['assistant: 🌊', '🌊'],
    );
  });
});

it('too many calls and too deep a prompt are refused with a code', async () => {
  await assert.rejects(replying(...calls(...Array(1025).fill('t'))), { code: 'AI_CHAT_LIMIT_EXCEEDED' });
  const root = new PromptContainer('');
  let node = root;
  for (let depth = 0; depth < 62; depth += 1) node = node.child('a');
  node.prompt('leaf').setContent('deep');
  assert.match(root.compose(), /deep$/);
  node.child('a').prompt('leaf');
  assert.throws(() => root.compose(), { code: 'AI_CHAT_LIMIT_EXCEEDED' });
});
