import assert from 'node:assert/strict';
import { readFile, rm } from 'node:fs/promises';
import { after, it } from 'node:test';
import { publint } from 'publint';
import { inProject, projectRoot } from '../../scripts/paths.js';
import { newScratchDirectory, pack, runIn } from './install.js';

const scratch = await newScratchDirectory();
after(() => rm(scratch, { recursive: true }));
const tarball = await pack(scratch);

it('publint has nothing to say of the tarball', async () => {
  const { messages } = await publint({
    pack: { tarball: new Uint8Array(await readFile(tarball)).buffer },
    strict: true,
  });
  assert.deepEqual(messages, []);
});

it('the types are right for every module that can be imported', async () => {
  const { exports } = JSON.parse(await readFile(inProject('package.json'), 'utf8'));
  // The others are files to serve.
  const modules = Object.keys(exports).filter((name) => exports[name].types);
  const report = await runIn(projectRoot, [
    inProject('node_modules/.bin/attw'),
    tarball,
    '--profile',
    'esm-only',
    '--format',
    'ascii',
    '--entrypoints',
    ...modules,
  ]);
  assert.match(report, /chatkeep\/assistant-ui/);
});
