import assert from 'node:assert/strict';
import { readdir, readFile, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { inProject, projectRoot } from '../../scripts/paths.js';
import { useChromium } from '../support/chromium.js';
import { HOSTS } from './hosts.js';
import { installFromGit, installFromTarball, newScratchDirectory, runIn } from './install.js';

const PAGES = ['embedded.html', 'slim.html'];

const RESTORED = { titles: ['Hello'], snippets: ['I got 1'] };

const twoTurnsOn = (backend) => [
  { backend, before: [], after: ['Hello', 'I got 1'] },
  { backend, before: ['Hello', 'I got 1'], after: ['Hello', 'I got 1', 'Hello', 'I got 3'] },
];

for (const [source, install] of Object.entries({ 'a tarball': installFromTarball, 'a git URL': installFromGit })) {
  describe(`installed from ${source}`, () => {
    const { openPage } = useChromium();
    let scratch;
    let app;

    before(async () => {
      scratch = await newScratchDirectory();
      app = await install(scratch);
    });
    after(() => rm(scratch, { recursive: true, force: true }));

    it('holds the built files and the licence, and no sources or dependencies', async () => {
      const shipped = await readdir(join(app, 'node_modules/chatkeep'));
      assert.deepEqual(shipped.sort(), ['CHANGELOG.md', 'LICENSE', 'README.md', 'dist', 'package.json']);
      const packages = await readdir(join(app, 'node_modules'));
      assert.deepEqual(
        packages.filter((name) => !name.startsWith('.')),
        ['chatkeep'],
      );
    });

    it('holds the notices of the packages and crates that it bundles', async () => {
      const notices = await readFile(join(app, 'node_modules/chatkeep/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
      assert.match(notices, /@cfworker\/json-schema[^]*Copyright[^]*Permission is hereby granted/);
      assert.match(notices, /@zip\.js\/zip\.js[^]*Copyright[^]*Redistribution and use/);
      assert.match(notices, /The wasm includes .*serde_json[^]*Permission is hereby granted/);
    });

    it('holds no path of the machine that built it', async () => {
      const dist = join(app, 'node_modules/chatkeep/dist');
      const contents = {
        'chatkeep.wasm': await readFile(join(dist, 'chatkeep.wasm')),
      };
      assert.ok(contents['chatkeep.wasm'].includes('AI_CHAT_'), 'the wasm is a plain file');
      for (const file of (await readdir(dist)).filter((name) => name.endsWith('.js')))
        contents[file] = await readFile(join(dist, file));
      for (const [file, content] of Object.entries(contents)) {
        for (const path of [homedir(), projectRoot, scratch])
          assert.ok(!content.includes(`${path}/`), `${file} names ${path}`);
      }
    });

    it('compiles with a strict TypeScript consumer', async () => {
      assert.equal(await runIn(app, [inProject('node_modules/.bin/tsc')]), '');
    });

    for (const entry of ['chatkeep', 'chatkeep/slim']) {
      it(`holds turns in Node through ${entry}`, async () => {
        assert.deepEqual(JSON.parse(await runIn(app, [process.execPath, 'in-node.js', entry])), twoTurnsOn('memory'));
      });
    }

    it('backs up and searches in Node through chatkeep/library', async () => {
      assert.deepEqual(JSON.parse(await runIn(app, [process.execPath, 'library-in-node.js'])), RESTORED);
    });

    for (const [host, start] of Object.entries(HOSTS)) {
      describe(`in ${host}`, () => {
        let server;
        before(async () => (server = await start(app)));
        after(() => server?.close());

        /** With a server that lists its warnings, it fails for those, the page's, and a request that fails. */
        async function visit(test, path) {
          const [page, problems] = [await openPage(test, 'about:blank'), []];
          page
            .context()
            .on(
              'response',
              (response) =>
                response.status() >= 400 && response.url().startsWith(server.url) && problems.push(response.url()),
            );
          page.on(
            'console',
            (message) => ['warning', 'error'].includes(message.type()) && problems.push(message.text()),
          );
          if (server.warnings) test.after(() => assert.deepEqual([...problems, ...server.warnings], []));
          await page.goto(`${server.url}/${path}`);
          return page;
        }

        it('library.html backs up and searches', async (test) => {
          const page = await visit(test, 'library.html');
          assert.deepEqual(JSON.parse(await page.locator('output').textContent()), RESTORED);
        });

        for (const path of PAGES) {
          it(`${path} keeps a turn across a reload`, async (test) => {
            const page = await visit(test, path);
            const outcome = async () => JSON.parse(await page.locator('output').textContent());
            const first = await outcome();
            await page.reload();
            assert.deepEqual([first, await outcome()], twoTurnsOn('opfs'));
          });
        }
      });
    }
  });
}
