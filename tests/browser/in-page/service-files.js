import { assert } from 'chai';
import { ChatService, DBOPFS } from 'chatkeep';
import { reply } from '../../support/page/messages.js';
import { directoryAt, uniqueApplicationId, writeText } from '../../support/page/opfs.js';
import { newStorage } from '../../support/page/storage.js';

const FILES = {
  'prompts/persona.MD': '\ufeffA pilot\r\nof few words',
  'prompts/old/rules.md': 'Not at the top level',
  'context.txt': 'I sail a ketch',
  'hooks/log.json': '{"target":"tool","label":"Log"}',
};

async function filled(storage) {
  for (const [path, text] of Object.entries(FILES)) {
    const [table, ...key] = path.includes('/') ? path.split('/') : ['files', path];
    await storage.writeFile(table, key.join('/'), text);
  }
  return storage;
}

async function firstRequest(options) {
  let sent;
  const service = await ChatService.create({
    chat: async ({ messages }) => ((sent = messages), reply('ok')),
    ...options,
  });
  await service.chat().user('Hi');
  await service.send();
  return { contents: sent.map(({ content }) => content), hooks: service.getJsonHooks() };
}

describe("a service's files", () => {
  it('are none in a new app, and nothing is seeded', async () => {
    assert.deepEqual((await firstRequest()).contents, ['Hi']);
    assert.deepEqual(await new DBOPFS().getAllKeys('prompts'), []);
  });

  const places = {
    'the default storage': () => filled(new DBOPFS()).then(() => ({ systemPromptDir: 'prompts' })),
    'config.storage': async () => ({ storage: await filled(newStorage()), systemPromptDir: 'prompts' }),
    'a storage of their own': async () => ({ files: await filled(newStorage({ backend: 'memory' })) }),
    async 'a directory handle'() {
      const root = uniqueApplicationId();
      for (const [path, text] of Object.entries(FILES)) await writeText(`${root}/${path}`, text);
      return { files: await directoryAt(root) };
    },
    'a map': () => ({ files: FILES }),
  };
  for (const [place, prepare] of Object.entries(places)) {
    it(`are read from ${place}`, async () => {
      assert.deepEqual(
        await firstRequest({ ...(await prepare()), userPromptPaths: ['./context.txt'], hooksDir: 'hooks' }),
        {
          contents: ['general\n    persona\n        A pilot\n        of few words', 'I sail a ketch\n\nHi'],
          hooks: [{ label: 'Log', target: 'tool' }],
        },
      );
    });
  }

  it('are seeded in a chosen directory of the storage, or of a handle', async () => {
    const [storage, root] = [await filled(newStorage()), uniqueApplicationId()];
    assert.match((await firstRequest({ storage, systemPromptDir: 'prompts' })).contents[0], /A pilot/);
    assert.includeMembers(await storage.getAllKeys('prompts'), ['persona.MD', 'rules.md', 'safety.md']);
    assert.notInclude(await storage.getAllKeys('prompts'), 'persona.md');

    await firstRequest({ files: await directoryAt(root, { create: true }), systemPromptDir: 'a/b' });
    assert.lengthOf(await Array.fromAsync((await directoryAt(`${root}/a/b`)).keys()), 8);
  });
});
