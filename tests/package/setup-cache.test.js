import assert from 'node:assert/strict';
import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { it } from 'node:test';
import { inProject } from '../../scripts/paths.js';
import { newScratchDirectory, runIn } from './install.js';

/** Asks for the entry `tool` in a process of its own, which logs each install that it starts. */
function installTool(cache, lastStep) {
  const program = `
    import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    import { cached } from './scripts/setup/cache.js';
    await cached('tool', async (directory) => {
      appendFileSync(directory + '.log', 'install;');
      mkdirSync(directory);
      writeFileSync(directory + '/by-' + process.pid, '');
      ${lastStep};
    });`;
  return runIn(inProject(), [process.execPath, '--input-type=module', '--eval', program], { CHATKEEP_CACHE: cache });
}

async function newCache(test) {
  const cache = await newScratchDirectory();
  test.after(() => rm(cache, { recursive: true }));
  return cache;
}

it('set-up installs once when several runs want the same tool', async (test) => {
  const cache = await newCache(test);
  await Promise.all([1, 2, 3].map(() => installTool(cache, 'await sleep(500)')));
  assert.equal(await readFile(join(cache, 'tool.log'), 'utf8'), 'install;');
});

it('set-up starts afresh after a run was killed in mid-install', async (test) => {
  const cache = await newCache(test);
  await assert.rejects(installTool(cache, "process.kill(process.pid, 'SIGKILL')"));
  await installTool(cache, '');

  assert.equal(await readFile(join(cache, 'tool.log'), 'utf8'), 'install;install;');
  const files = await readdir(join(cache, 'tool'));
  assert.equal(files.filter((name) => name.startsWith('by-')).length, 1);
});
