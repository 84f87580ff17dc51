// Sign-outs, second accounts and changes of key.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { mapBackend } from '../support/page/map-backend.js';
import { mapRemote } from '../support/page/map-remote.js';
import { codeOf, contentsOf, eventually, newKey, say, serviceOn } from '../support/page/stores.js';
import { device } from './support/device.js';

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
