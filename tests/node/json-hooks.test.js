import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { Scripted, ask, call, calls, finish, lines, logged, newTool, says, text, thought } from './support/service.js';

const info = (message) => [{ type: 'info', message }];
const withFiles = (files, replies) => new Scripted(replies, { hooksDir: 'hooks', files });

async function withHooks(hooks, replies) {
  const service = withFiles({ 'hooks/all.json': JSON.stringify(hooks) }, replies);
  service.tools().add(newTool('t'));
  await service.init();
  return service;
}

/** What the hooks print during one send. */
async function printed(test, hooks, replies) {
  const messages = logged(test, 'info');
  await ask(await withHooks(hooks, replies));
  return messages();
}

describe('hook files', () => {
  it('hold a definition or a list, are sorted by name, and are replaced by a reload', async () => {
    const files = {
      'hooks/b.json': '[{"target":"tool"},{"target":"chat","enabled":false}]',
      'hooks/a.json': '{"target":"stream","label":"A"}',
      'hooks/c.txt': '{"target":"chat"}',
    };
    const service = withFiles(files);
    await service.loadJsonHooks();
    assert.deepEqual(service.getJsonHooks(), [
      { label: 'A', target: 'stream' },
      { label: '', target: 'tool' },
    ]);
    delete files['hooks/b.json'];
    await service.loadJsonHooks();
    service.config.hooksDir = undefined;
    await service.loadJsonHooks();
    assert.deepEqual(service.getJsonHooks(), [{ label: 'A', target: 'stream' }]);
  });

  it('may be missing, with a warning', async (test) => {
    const warnings = logged(test, 'warn');
    await ask(withFiles({}));
    assert.match(warnings().join(), /directory hooks .*does not exist/);
  });

  const bad = [
    ['{"target":', /not JSON/],
    ['null', /target/],
    ['{"target":"oven"}', /target.*oven/],
    ['{"target":"tool","event":"during"}', /event.*during/],
    ['{"target":"chat","roles":["usr"]}', /roles.*usr/],
    ['{"target":"stream","chunks":["text"]}', /chunks.*text/],
    ['{"target":"chat","regex":"("}', /regular expression/],
    ['{"target":"chat","maxTriggers":"2"}', /maxTriggers/],
    ['['.repeat(500), /nested/],
  ];
  for (const [content, cause] of bad) {
    it(`are skipped, by name and cause, for ${content.slice(0, 40)}`, async (test) => {
      const [warnings, service] = [
        logged(test, 'warn'),
        withFiles({ 'hooks/bad.json': content, 'hooks/good.json': '{"target":"tool"}' }),
      ];
      await service.init();
      assert.deepEqual([service.getJsonHooks(), warnings().length], [[{ label: '', target: 'tool' }], 1]);
      assert.match(warnings()[0], /bad\.json/);
      assert.match(warnings()[0], cause);
    });
  }
});

describe('a JSON hook', () => {
  it('on the chat takes all messages, or goes by roles, regex and maxTriggers', async (test) => {
    const all = { target: 'chat', label: 'L', actions: info('{{label}} {{target}} {{role}} {{content}} {{match}}') };
    const some = { target: 'chat', roles: ['assistant'], regex: 'w(at)', maxTriggers: 1, actions: info('{{match}}') };
    const messages = await printed(test, [all, some], [[text('water'), ...calls('t')], says('watt')]);
    assert.deepEqual(messages, [
      'L chat user Hi Hi',
      'L chat assistant water water',
      'wat',
      'L chat tool t done t done',
      'L chat assistant watt watt',
    ]);
  });

  it('on the stream has the variables that its chunk has', async (test) => {
    const hook = {
      target: 'stream',
      chunks: ['tool_call_delta', 'finish'],
      actions: info('{{type}} {{text}} {{toolCallId}} {{finishReason}}'),
    };
    const messages = await printed(test, hook, [[text('unheard'), ...calls('t')], []]);
    assert.deepEqual(messages, ['tool_call_delta {} c0 {{finishReason}}', 'finish {{text}} {{toolCallId}} tool_calls']);
  });

  it('on the stream matches the text so far, per type and round, once per match and up to maxTriggers', async (test) => {
    const hook = { target: 'stream', regex: 'tide\\d*', actions: info('{{type}} {{match}}') };
    const first = [text('🌊 ti'), thought('de'), text('de'), text('1'), text(' tide2 tide3 ti'), ...calls('t')];
    const messages = await printed(
      test,
      [hook, { ...hook, maxTriggers: 1, actions: info('once') }],
      [first, [text('de'), thought('tide'), finish()]],
    );
    assert.deepEqual(messages, ['content tide', 'once', 'content tide2', 'content tide3', 'reasoning tide']);
  });

  it('on the stream gets through patterns that match nothing, and one long chunk', async (test) => {
    const messages = await printed(test, { target: 'stream', regex: 'x*', actions: info('{{match}}') }, [
      says('🌊 x'.repeat(5000)),
    ]);
    assert.deepEqual(messages, Array(5000).fill('x'));
  });

  it('on tools prints the name, the arguments as JSON and the result as text', async (test) => {
    const hooks = [
      { target: 'tool', event: 'before', tools: ['t'], actions: info('{{event}} {{name}} {{args}}') },
      { target: 'tool', actions: info('{{event}} {{name}} {{result}}') },
      { target: 'tool', event: 'error', actions: info('{{event}} {{name}} {{error}}') },
      { target: 'tool', tools: ['other'], actions: info('never') },
    ];
    const messages = await printed(test, hooks, [[call('a', 't', '{"n":1}'), call('b', 'gone', '{}', 1), finish()]]);
    assert.deepEqual(messages, ['before t {"n":1}', 'after t t done', 'error gone there is no tool named "gone"']);
  });

  it('fills in its message in one pass', async (test) => {
    const hook = {
      target: 'chat',
      roles: ['assistant'],
      actions: info('{{content}} {{constructor}} {{ role }} {{{role}}}'),
    };
    assert.deepEqual(await printed(test, hook, [says('{{role}}')]), [
      '{{role}} {{constructor}} {{ role }} {assistant}',
    ]);
  });
});

describe("a JSON hook's actions", () => {
  const onReply = (...actions) => ({ target: 'chat', roles: ['assistant'], maxTriggers: 1, actions });

  it('are by default one log of its variables', async (test) => {
    const messages = logged(test, 'log');
    await ask(await withHooks({ target: 'chat', label: 'L', roles: ['user'] }));
    assert.deepEqual(messages().map(JSON.parse), [
      { label: 'L', target: 'chat', role: 'user', content: 'Hi', match: 'Hi' },
    ]);
  });

  it('run in order, up to one that is unknown', async (test) => {
    const [methods, order] = [['debug', 'log', 'info', 'warn'], []];
    for (const method of methods) test.mock.method(console, method, (message) => order.push(`${method} ${message}`));
    await ask(await withHooks(onReply(...[...methods, 'dance', 'log'].map((type) => ({ type, message: 'm' })))));
    assert.match(order.join('|'), /^debug m\|log m\|info m\|warn m\|warn [^|]*"dance"$/);
  });

  it('queue messages of origin hook, which JSON chat hooks ignore', async () => {
    const actions = [undefined, 'pilot', 'user', 'reasoning', 'tool'].map((role) => ({
      type: 'queue-message',
      role,
      message: 'm',
    }));
    const service = await withHooks({ target: 'chat', roles: ['assistant'], actions }, [says('one'), []]);
    await service.send();
    await service.send();
    const queued = service.chat().messages().slice(1);
    assert.deepEqual(
      queued.map(({ role, origin }) => `${role} ${origin}`),
      ['assistant hook', 'assistant hook', 'user hook', 'reasoning hook', 'tool hook'],
    );
    assert.match(queued[4].tool_call_id, /^inject-\d{13}$/);
  });

  it('ask for a resend without interrupting', async () => {
    const service = await ask(
      await withHooks({ target: 'stream', maxTriggers: 1, actions: [{ type: 'queue-resend' }] }),
    );
    assert.deepEqual(lines(service), ['user: Hi', 'assistant: ok', 'assistant: ok']);
  });

  for (const resend of [true, undefined]) {
    it(`interrupt as a filter, whose text is discarded, with resend ${resend}`, async () => {
      const actions = [
        { type: 'queue-message', role: 'user', message: 'Not {{match}}' },
        { type: 'interrupt', resend },
      ];
      const service = await withHooks({ target: 'stream', regex: 'secret', actions }, [
        [text('The sec'), text('ret is'), finish()],
      ]);
      const drafts = [];
      service.subscribe(() => drafts.push(service.getSnapshot().draft?.content));
      await ask(service);
      assert.deepEqual(
        service.getSnapshot().messages.map(({ content }) => content),
        ['Hi', 'Not secret', ...(resend ? ['ok'] : [])],
      );
      assert.ok(drafts.includes('The sec') && !drafts.includes('The secret is'));
    });
  }
});
