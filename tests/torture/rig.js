import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Failure } from '../../scripts/report.js';
import { serveSite } from '../support/site.js';
import { newRemote } from './remote.js';

export const isLong = process.env.TORTURE === 'long';

/** Only ends a hang. */
export const timeout = isLong ? 3_600_000 : 300_000;

/** A browser's own back end, which `auto` must find, and in the long form its other ones too. */
export const backendsOf = ({ backends }) => backends.slice(0, isLong ? undefined : 1);

/** One site and one profile for `test`. Undefined if the quick form must do without this browser. */
export async function newRig(test, browser, backend, isSealed = false) {
  let start;
  try {
    start = await browser.prepare(test);
  } catch (error) {
    if (isLong || !(error instanceof Failure) || process.getuid?.() === 0) throw error;
    return void test.skip(error.message);
  }
  const remote = newRemote();
  const site = await serveSite({ routes: { '/remote': remote.handle } });
  const profile = await mkdtemp(join(tmpdir(), 'chatkeep-torture-'));
  let group;
  test.after(async () => {
    await group?.kill();
    await site.close();
    await rm(profile, { recursive: true, force: true, maxRetries: 5 });
  });

  async function connect(tab) {
    const { died } = group;
    const run = (task, argument) => Promise.race([tab.run(task, argument), died.then(assert.fail)]);
    const asked =
      backend === 'custom' ? { folder: join(profile, 'store') } : backend === browser.backends[0] ? 'auto' : backend;
    assert.equal(await run('openStorage', { backend: asked, isSealed }), backend);
    async function openTab() {
      const next = remote.newTab();
      await run('openTab', next.path);
      return connect(next);
    }
    return { run, openTab };
  }

  return {
    profile,
    onFact: remote.onFact,
    kill: () => group.kill(),
    setQuota: (quota) => group.setQuota(quota),
    /** Resolves the first tab, with its storage open. */
    async launch({ quota } = {}) {
      const tab = remote.newTab();
      group = start({ profile, url: site.url + tab.path, quota });
      if (quota) await Promise.race([group.setQuota?.(quota), group.died.then(assert.fail)]);
      return connect(tab);
    },
  };
}
