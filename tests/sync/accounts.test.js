// Sign-outs, second accounts and changes of key.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { leaveSync } from 'chatkeep/sync';
import { mapBackend } from '../support/page/map-backend.js';
import { mapRemote } from '../support/page/map-remote.js';
import { codeOf, contentsOf, eventually, newKey, say, serviceOn, textsOf } from '../support/page/stores.js';
import { KEY, device } from './support/device.js';

/** A device that has synced the chat `a`. */
async function withAChat(test, options) {
  const remote = mapRemote();
  const { storage, sync } = await device(test, remote, options);
  const service = await serviceOn(storage, 'a');
  await say(service, 'quokka');
  await sync.now();
  return { remote, storage, sync, service };
}

/** What a new device gets of the chat `a`, or the code of its failure. */
async function textsAt(test, remote, options) {
  const { storage, sync } = await device(test, mapRemote(remote.objects), options);
  const code = await codeOf(sync.now());
  return code === 'resolved' ? (await contentsOf(storage)).a?.texts : code;
}

describe('a store that syncs', { timeout: 120_000 }, () => {
  it('sends its last turn at a sign-out, and none of its chats to the next user', async (test) => {
    const { remote, storage, sync, service } = await withAChat(test);
    await say(service, 'Last');
    assert.deepEqual(await sync.stop(), { unsent: 0 });
    await storage.clearAllStorage();
    const next = mapRemote();
    await (await device(test, next, { storage })).sync.now();
    assert.deepEqual([(await textsAt(test, remote)).length, [...next.objects.keys()]], [4, ['key']]);
  });

  it('says at a sign-out how much it could not send', async (test) => {
    const { remote, sync, service } = await withAChat(test);
    remote.fault = () => Promise.reject(new Error('offline'));
    await say(service, 'Last');
    assert.deepEqual([await sync.stop(), sync.getSnapshot().unsent], [{ unsent: 1 }, 1]);
  });

  it('sends nothing to another remote, also beside a sync that runs, until it moves', async (test) => {
    const { storage, sync } = await withAChat(test);
    const other = mapRemote();
    const second = await device(test, other, { storage });
    assert.deepEqual([await codeOf(second.sync.now()), other.objects.size], ['SYNC_OTHER_REMOTE', 0]);
    await sync.now();
    await (await device(test, other, { storage, move: true })).sync.now();
    assert.deepEqual([(await textsAt(test, other)).length, await codeOf(sync.now())], [2, 'SYNC_OTHER_REMOTE']);
  });

  it('runs a call that waits at once, after it has left its remote', async (test) => {
    const { storage, sync } = await withAChat(test);
    await sync.stop({ leave: true });
    const runs = [];
    await say(await serviceOn(storage, 'b'), 'pay');
    const reopened = await serviceOn(storage, 'b', runs);
    await reopened.approve(reopened.pendingApprovals()[0].id);
    assert.deepEqual(runs, ['b']);
  });

  it('leaves its remote in every tab, also after a stop, and then no call waits for it', async (test) => {
    const { remote, storage, sync, service } = await withAChat(test);
    const tab = await device(test, remote, { storage });
    await say(service, 'pay');
    await sync.stop();
    await sync.stop({ leave: true });
    await eventually(() => tab.sync.getSnapshot().status === 'stopped' && textsOf(service).at(-1) === 'unknown');
    assert.equal(await codeOf((await device(test, mapRemote(), { storage })).sync.now()), 'resolved');
  });

  it('leaves its remote without knowing that remote or its secret', async (test) => {
    const { storage, sync } = await withAChat(test);
    await leaveSync({ storage });
    await eventually(() => sync.getSnapshot().status === 'stopped');
    assert.equal(await codeOf((await device(test, mapRemote(), { storage })).sync.now()), 'resolved');
  });

  it('counts its chats as unsent to a remote that was emptied, or that it has yet to move to', async (test) => {
    const { remote, storage, sync } = await withAChat(test);
    await sync.stop();
    const unreachable = Object.assign(mapRemote(), { fault: () => Promise.reject(new Error('offline')) });
    remote.objects.clear();
    for (const [given, move] of [
      [remote, false],
      [unreachable, true],
    ]) {
      const next = await device(test, given, { storage, move });
      assert.notEqual(await codeOf(next.sync.now()), 'resolved');
      assert.deepEqual(await next.sync.stop(), { unsent: 1 });
    }
  });

  it('has changed its key if and only if it says so, wherever the network fails', async (test) => {
    const next = await newKey();
    for (let [good, isCut] = [0, true]; isCut; good += 1) {
      const { remote, storage, sync } = await withAChat(test);
      const [old, limit] = [await sync.createRecoveryKey(), remote.requests.length + good];
      remote.fault = () => (remote.requests.length > limit ? Promise.reject(new Error('offline')) : undefined);
      const changed = await sync.changeKey(next).catch(() => undefined);
      isCut = remote.requests.length > limit;
      await sync.stop();
      await (await device(test, mapRemote(remote.objects), { storage, encryption: changed ? next : KEY })).sync.now();
      assert.equal((await textsAt(test, remote, { encryption: { recoveryKey: changed ?? old } })).length, 2);
    }
  });

  it('sends the tables that only a later sync of it names', async (test) => {
    const { remote, storage } = await withAChat(test);
    await (await device(test, remote, { storage, tables: ['settings'] })).sync.now();
    const before = remote.objects.size;
    await storage.set('settings', 'theme', 'dark');
    await eventually(() => remote.objects.size === before + 2);
  });

  it('stays empty after an erase, which ends its sync and its chats', async (test) => {
    const backend = mapBackend();
    const { sync, service } = await withAChat(test, { storage: new DBOPFS({ backend }) });
    await DBOPFS.erase({ backend });
    await eventually(() => sync.getSnapshot().status === 'stopped');
    assert.deepEqual(
      [await codeOf(sync.now()), await codeOf(say(service, 'quokka'))],
      ['SYNC_STOPPED', 'APP_DATA_ERASED'],
    );
    assert.deepEqual(
      [...backend.entries].filter(([, bytes]) => bytes),
      [],
    );
  });

  it('changes its key in place, with a new recovery key, and the other devices lose nothing', async (test) => {
    const [{ remote, storage, sync }, next] = [await withAChat(test), await newKey()];
    const other = await device(test, mapRemote(remote.objects));
    await other.sync.now();
    const first = await sync.createRecoveryKey();
    const second = await sync.changeKey(next);
    await say(await serviceOn(other.storage, 'a'), 'Locked out');
    assert.equal(await codeOf(other.sync.now()), 'APP_DATA_LOCKED');
    await other.sync.stop();
    await (await device(test, mapRemote(remote.objects), { storage: other.storage, encryption: next })).sync.now();
    await sync.now();
    const { texts } = (await contentsOf(storage)).a;
    assert.equal(texts[2], 'Locked out');
    const opened = [first, second].map((recoveryKey) => textsAt(test, remote, { encryption: { recoveryKey } }));
    assert.deepEqual(await Promise.all(opened), ['APP_DATA_LOCKED', texts]);
  });
});
