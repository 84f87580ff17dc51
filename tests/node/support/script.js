// A random program for the surface that chatkeep shares with llm-chat, and all that it can observe.
// It stays off the cases in which llm-chat is at fault: docs/from-llm-chat.md lists them.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seeded } from './random.js';
import { call, finish, text, thought, toChunk, toolCall } from './service.js';

const TEXTS = ['tide', ' low water ', 'Kelp Bay\n\nat noon', 'größe 🌊', '{{role}}', 'tide 42'];
const TOOLS = ['plain', 'failing', 'throwing', 'chained', 'writing'];
const ROLES = ['user', 'assistant', 'tool', 'reasoning'];
const CHUNKS = ['content', 'reasoning', 'tool_call_delta', 'finish'];
const PHASES = ['beforeSendLoop', 'beforeSend', 'afterSend', 'afterSendLoop'];

function randomReply(random, newId, mayCall) {
  const events = [
    ...random.upTo(2, () => thought(random.pick(TEXTS))),
    ...random.upTo(3, () => text(random.pick(TEXTS))),
  ];
  const made = random.upTo(mayCall ? 2 : 0, (index) => {
    const [args, cut] = [
      JSON.stringify({ port: random.pick(['Kelp', 'a "b"']), n: random.below(9) }),
      random.below(12),
    ];
    return [
      call(newId(), random.pick([...TOOLS, 'missing']), args.slice(0, cut), index),
      { ...call(), index, arguments: args.slice(cut) },
    ];
  });
  const pieces = random.chance(0.5) ? made.flat() : [...made.map(([first]) => first), ...made.map(([, rest]) => rest)];
  const reason = made.length > 0 ? 'tool_calls' : random.pick(['stop', 'stop', 'length']);
  // A reply that is cut before its first word is an error here, and not in llm-chat.
  return [...events, ...pieces, ...(reason === 'length' ? [text('cut')] : []), finish(reason)];
}

function randomOptions(random) {
  const options = {
    temperature: random.pick([0, 0.7]),
    topP: 0.9,
    maxTokens: 100,
    maxCompletionTokens: 200,
    stop: random.pick(['END', ['a', 'b']]),
    reasoningEffort: 'low',
    toolChoice: 'auto',
    verbosity: 'high',
    filterReasoning: false,
    useDeveloperRole: true,
  };
  return { model: 'm', ...Object.fromEntries(random.some(Object.entries(options))) };
}

function randomJsonHook(random, label) {
  const [filters, variables] = random.pick([
    [{ target: 'chat', roles: [random.pick(ROLES)] }, '{{role}} {{content}} {{match}}'],
    [{ target: 'chat', regex: 'ti(de)' }, '{{role}} {{match}} {{nothing}}'],
    [{ target: 'stream', chunks: [random.pick(CHUNKS)] }, '{{type}} {{text}} {{toolCallId}} {{finishReason}}'],
    [{ target: 'tool', event: 'before', tools: [random.pick(TOOLS)] }, '{{event}} {{name}}'],
    [{ target: 'tool', event: 'error', tools: ['failing', 'throwing'] }, '{{event}} {{name}} {{error}}'],
    [{ target: 'tool' }, '{{event}}'],
  ]);
  const queued = {
    type: 'queue-message',
    role: random.pick(['user', 'assistant', 'reasoning', 'pilot']),
    message: 'from {{label}}',
  };
  const actions = [
    { type: 'info', message: `{{label}} {{target}} ${variables}` },
    ...(random.chance(0.3) ? [queued] : []),
  ];
  return { label, enabled: random.chance(0.9), ...filters, actions };
}

function addTools(library, service, random, note) {
  const { ResultBuilder, Tool, ToolPackage, ToolParameterProperty: Property, ToolParameters } = library;
  const behaviours = {
    plain: (args) => ({ result: JSON.stringify(args), status: 'success' }),
    failing: () => ({ result: 'no such port', status: 'error' }),
    throwing: () => Promise.reject(new RangeError('too deep')),
    chained: () =>
      ResultBuilder.from([
        { result: 'one', status: 'success' },
        { result: 'two', status: 'error' },
      ]).build(),
    writing: () =>
      service
        .queue()
        .user('from a tool')
        .then(() => ({ result: '', status: 'success' })),
  };
  const properties = {
    port: Property.string('A port'),
    n: Property.integer('A count'),
    list: Property.array('Some', random.pick([undefined, Property.boolean('One')])),
    at: Property.object('A place')
      .addProperty('x', Property.number('East'))
      .setRequired(...random.some(['x']))
      .build(),
  };
  class Scripted extends Tool {
    async onExecute(args) {
      note('execute', this.name, args);
      return behaviours[this.name](args);
    }
  }
  const tutorial = random.pick([null, ...TEXTS]);
  class Harbour extends ToolPackage {
    tutorial = () => tutorial;
  }
  const parameters = () =>
    new ToolParameters(
      Object.fromEntries(random.some(Object.entries(properties))),
      random.pick([undefined, [], ['port']]),
    );
  const tools = TOOLS.map((name) => new Scripted(name, `The ${name} tool`, parameters()));
  service.tools().add(new Harbour(tools.splice(0, 1 + random.below(3))));
  for (const tool of tools) service.tools().add(tool);
}

function addHook(service, random, note, number) {
  const effects = [
    () => {},
    () => service.queue().user(`queued by ${number}`),
    () => service.queue().assistant(`queued by ${number}`, undefined, 'hook'),
    () => service.setNeedsResend(),
    () => service.send(),
    () => hook.dispose(),
  ];
  const waitedFor = [...effects, () => Promise.reject(new Error('a hook failed')), () => new Promise(setImmediate)];
  const tools = () => (random.chance(0.5) ? service.tools().hook() : service.tools().hook().filter(random.pick(TOOLS)));
  const [builder, choices] = random.pick([
    () => [service.hook()[random.pick(PHASES)](), [...waitedFor, () => service.chat().user(`written by ${number}`)]],
    () => [service.hook().afterSend(), [() => service.interrupt(true), () => service.interrupt()]],
    () => [
      service
        .chat()
        .hook()
        .message(...random.some(ROLES)),
      waitedFor,
    ],
    () => [
      service
        .chat()
        .hook()
        .message(...random.some(ROLES))
        .regex(random.pick(['t(i)de', /KELP/i, /\d+/])),
      waitedFor,
    ],
    () => [
      service
        .chat()
        .hook()
        .message(...ROLES)
        .maxTriggers(2),
      waitedFor,
    ],
    () => [
      service
        .stream()
        .hook()
        .chunks(...random.some(CHUNKS)),
      effects,
    ],
    () => [tools().before(), [...waitedFor, (_, args) => void (args.edited = number)]],
    () => [tools().after(), waitedFor],
    () => [tools().error(), waitedFor],
  ])();
  const effect = random.pick(choices);
  let left = 2;
  const hook = builder.do((...args) => {
    note(`hook ${number}`, ...args);
    return left-- > 0 ? effect(...args) : undefined;
  });
}

/** Resolves a list of `[what, ...values]`. `onInfo` takes a listener for `console.info`. */
export async function runScript(library, seed, directory, onInfo) {
  const [random, model, trace] = [seeded(seed), seeded(-seed), []];
  const plain = (_, value) => (value instanceof Error ? { name: value.name, error: value.message } : value);
  const note = (...entry) => void trace.push(JSON.parse(JSON.stringify(entry, plain)));
  onInfo((message) => note('info', message));

  let [ids, rounds] = [0, 0];
  const newId = () => `call_${(ids += 1)}`;
  async function create(body) {
    note('request', body);
    if (model.chance(0.04)) throw new Error('the server is down');
    const events = randomReply(model, newId, (rounds += 1) % 4 !== 0);
    return (async function* () {
      yield* events.map(toChunk);
    })();
  }
  writeFileSync(
    join(directory, 'hooks.json'),
    JSON.stringify(random.upTo(2, (at) => randomJsonHook(random, `json ${at}`))),
  );
  const service = new library.OpenAIChatService(
    { chat: { completions: { create } } },
    Object.assign(new library.OpenAIChatServiceConfiguration(), randomOptions(random)),
    Object.assign(new library.ChatServiceConfiguration(), {
      systemPromptDir: '',
      hooksDir: directory,
      trimMessages: random.chance(0.5),
      systemPrompt: random.pick([undefined, undefined, '', 'Be brief.']),
    }),
  );
  await service.init();
  addTools(library, service, random, note);
  random.upTo(6, (number) => addHook(service, random, note, number));

  const [chat, queue, stream] = [service.chat(), service.queue(), service.stream()];
  const writer = () => random.pick([chat, queue]);
  const send = () =>
    service.send().then(
      (value) => note('sent', value),
      (error) => note('failed', error),
    );
  const steps = [
    () => writer().user(random.pick(TEXTS)),
    () => writer().assistant(random.pick(TEXTS)),
    () => chat.reasoning(random.pick(TEXTS)),
    (id = newId()) => queue.assistant('', [toolCall(id, 'plain')]).then(() => queue.tool('by hand', id)),
    () => service.injectToolCall(random.pick(['plain', 'failing', 'throwing']), { n: 1 }),
    () =>
      chat
        .system()
        .child('voice')
        .prompt(random.pick(['tone', 'rules']))
        .setContent(random.pick(TEXTS)),
    () => chat.system().add(new library.Prompt(random.pick(['', 'Note']), random.pick(TEXTS))),
    () => stream.clear(true),
    () => stream.clearSummaries(),
    send,
    send,
    send,
  ];
  // Loading drops this title in llm-chat, and it renders an empty container as a blank line.
  chat.system().child('general').setTitle('general');
  chat.system().child('general').prompt('persona').setContent(random.pick(TEXTS));
  await chat.user('Hello');
  for (const step of [...random.upTo(10, () => random.pick(steps)), send]) {
    await step();
    note('messages', chat.messages());
    note('stream', stream.chunks(), stream.summary(), stream.finishReason());
  }
  note('system', chat.getSystem());
  note('json', library.chatFromJSON(chat.toJSON()).messages(), service.getJsonHooks());
  return trace;
}
