import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, it } from 'node:test';
import { Scripted, ask, lines, logged } from './support/service.js';

/** Makes a directory with these files the current one. */
function onDisk(test, files, settings) {
  const [directory, previous] = [mkdtempSync(join(tmpdir(), 'chatkeep-prompts-')), process.cwd()];
  process.chdir(directory);
  test.after(() => (process.chdir(previous), rmSync(directory, { recursive: true })));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
  return new Scripted([], { files: undefined, ...settings });
}

function general(service) {
  const leaves = service.chat().system().child('general').toJSON().components;
  return leaves.filter(({ content }) => content).map(({ id, content }) => `${id}=${content}`);
}

describe('system prompt files', () => {
  it('are the top-level .md and .txt files, in the order of the locale', async (test) => {
    const names = ['Zeta.md', 'alpha.TXT', 'Beta.v2.Md', 'notes.json', '._alpha.md', 'deep.md/inner.md'];
    const service = onDisk(test, Object.fromEntries(names.map((name, at) => [`prompts/${name}`, `${at}`])));
    await service.loadPromptFiles();
    assert.deepEqual(general(service), ['alpha=1', 'Beta.v2=2', 'Zeta=0']);
  });

  it('are seeded in a directory that was chosen, without harm to those that exist', async (test) => {
    const service = onDisk(test, {}, { systemPromptDir: 'a/b' });
    await service.loadPromptFiles();
    const seeds = ['behavior', 'capabilities', 'domain', 'environment', 'persona', 'reasoning', 'rules', 'safety'];
    assert.deepEqual(
      readdirSync('a/b').sort(),
      seeds.map((name) => `${name}.md`),
    );
    assert.equal(service.chat().getSystem(), null);
    writeFileSync('a/b/rules.md', 'Mine');
    rmSync('a/b/safety.md');
    await service.loadPromptFiles();
    assert.deepEqual([general(service), readFileSync('a/b/safety.md', 'utf8')], [['rules=Mine'], '']);
  });

  it('are not seeded in the default directory, which may be missing', async (test) => {
    await ask(onDisk(test, {}));
    assert.deepEqual(readdirSync('.'), []);
  });

  it('are off with an empty directory name', async (test) => {
    assert.deepEqual(
      general(await ask(onDisk(test, { 'prompts/a.md': 'A', 'b.md': 'B' }, { systemPromptDir: '' }))),
      [],
    );
  });

  it('read the same when saved on Windows', async (test) => {
    const saved = '\ufeffgröße\r\ntwo';
    const hook = '\ufeff{\r\n"target": "chat", "label": "größe", "actions": []\r\n}';
    const files = {
      'prompts/a.MD': saved,
      'prompts/b.TXT': Buffer.from(saved, 'utf16le'),
      'U.TXT': saved,
      'hooks/H.JSON': hook,
    };
    const service = onDisk(test, files, { userPromptPaths: ['U.TXT'], hooksDir: 'hooks' });
    await service.init();
    assert.deepEqual([general(service), lines(service)], [['a=größe\ntwo', 'b=größe\ntwo'], ['user: größe\ntwo']]);
    assert.deepEqual(service.getJsonHooks(), [{ label: 'größe', target: 'chat' }]);
  });

  it('fail the send, by name, if one cannot be read; the next send tries again', async (test) => {
    const service = onDisk(test, { 'prompts/safety.md': Buffer.from('größe', 'latin1') });
    await assert.rejects(ask(service), /safety\.md/);
    writeFileSync('prompts/safety.md', 'größe');
    await service.send();
    assert.deepEqual([general(service), service.seen.length], [['safety=größe'], 1]);
  });

  it('replace only what files made, and empty ones override nothing', async () => {
    const files = new Map(
      Object.entries({ 'prompts/persona.md': '', 'prompts/rules.md': 'File', 'prompts/old.md': 'Old' }),
    );
    const service = new Scripted([], { files });
    for (const id of ['persona', 'rules', 'own'])
      service.chat().system().child('general').prompt(id).setContent('Code');
    await service.loadPromptFiles();
    assert.deepEqual(general(service), ['persona=Code', 'rules=File', 'own=Code', 'old=Old']);
    service.config.systemPromptDir = '';
    await service.loadPromptFiles();
    assert.deepEqual(general(service), ['persona=Code', 'rules=Code', 'own=Code']);
  });

  it('may be a map such as import.meta.glob gives', async () => {
    const files = {
      './prompts/a.md': 'A',
      '/prompts/b.md': { default: 'B' },
      'prompts/c.md': async () => ({ default: 'C' }),
    };
    assert.deepEqual(general(await ask(new Scripted([], { files }))), ['a=A', 'b=B', 'c=C']);
  });
});

describe('init', () => {
  const hook = { target: 'chat', roles: ['user'], actions: [{ type: 'info', message: '{{content}}' }] };
  const settings = {
    files: { 'u.md': 'Context', 'prompts/a.md': 'A', 'hooks/h.json': hook },
    userPromptPaths: ['u.md'],
  };

  it('adds user prompt files, and warns of one that cannot be read', async (test) => {
    const warnings = logged(test, 'warn');
    const service = onDisk(test, { a: 'A', blank: '\n', b: 'B' }, { userPromptPaths: ['a', 'gone.md', 'blank', 'b'] });
    await service.init();
    assert.deepEqual(lines(service), ['user: A', 'user: B']);
    assert.match(warnings().join(), /gone\.md/);
  });

  it('comes before the first drain, and puts prompt files first and once', async (test) => {
    const heard = logged(test, 'info');
    const service = new Scripted([], { ...settings, hooksDir: 'hooks' });
    await service.queue().user('Queued');
    await ask(service);
    await service.loadPromptFiles();
    assert.deepEqual(lines(service), ['user: Context', 'user: Hi', 'user: Queued', 'assistant: ok']);
    assert.deepEqual(heard(), ['Queued']);
  });

  it('loads prompts and then hooks, once until either clear', async (test) => {
    const [service, loads] = [new Scripted(), []];
    for (const method of ['loadPromptFiles', 'loadJsonHooks'])
      test.mock.method(service, method, async () => loads.push(method));
    for (const clear of [() => {}, () => service.chat().clear(), () => service.clear()]) {
      clear();
      await Promise.all([service.init(), service.init(), service.send()]);
      assert.deepEqual(loads.splice(0), ['loadPromptFiles', 'loadJsonHooks']);
    }
  });

  it('does not double the prompt files of a restored chat', async () => {
    const service = new Scripted([], settings);
    await service.chat().restore((await ask(new Scripted([], settings))).chat().toJSON());
    await service.init();
    assert.deepEqual([lines(service), general(service)], [['user: Context', 'user: Hi', 'assistant: ok'], ['a=A']]);
  });

  it('may be waited for by the hook of a prompt file', async () => {
    const service = new Scripted([], settings);
    service
      .chat()
      .hook()
      .message('user')
      .do(() => service.send());
    await service.init();
    assert.deepEqual(lines(service), ['user: Context', 'assistant: ok']);
  });

  it('still works after two loads whose hooks overlapped', async () => {
    const [service, waiting] = [new Scripted([], settings), []];
    let onHook;
    service
      .chat()
      .hook()
      .message('user')
      .maxTriggers(2)
      .do(() => new Promise((resolve) => onHook(resolve)));
    for (let count = 0; count < 2; count += 1) {
      service.chat().clear(true);
      const loaded = service.loadPromptFiles();
      waiting.push([await new Promise((resolve) => (onHook = resolve)), loaded]);
    }
    for (const [release, loaded] of waiting) await (release(), loaded);
    service.clear();
    await service.init();
    assert.deepEqual(general(service), ['a=A']);
  });
});
