// `startSync` in Node, on a remote of the app's own.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';
import { startSync } from 'chatkeep/sync';
import { mapBackend } from '../support/page/map-backend.js';
import {
  chatGPTExport,
  codeOf,
  contentsOf,
  eventually,
  say,
  serviceOn,
  sessionOn,
  textsOf,
} from '../support/page/stores.js';
import { mapRemote } from '../support/page/map-remote.js';
import { KEY, device } from './support/device.js';

describe('sync', { timeout: 120_000 }, () => {
  it('runs by itself, and open chats and lists follow', async (test) => {
    const objects = new Map();
    const [a, b] = [await device(test, mapRemote(objects)), await device(test, mapRemote(objects))];
    const [fronts, library, heard] = [
      [await serviceOn(b.storage, 'a'), await sessionOn(b.storage, 'b')],
      new ChatLibrary(b.storage),
      new Set(),
    ];
    library.subscribe(({ name }) => heard.add(name));
    await Promise.all([a.sync.now(), b.sync.now()]);
    await say(await serviceOn(a.storage, 'a'), 'One');
    await say(await sessionOn(a.storage, 'b'), 'Two');
    await eventually(() => fronts.every((front) => textsOf(front).length === 2));
    assert.deepEqual([[...heard].sort(), (await library.list()).length], [['a', 'b'], 2]);
    await say(fronts[1], 'Three');
    assert.deepEqual(textsOf(fronts[1]), ['Two', 're: Two', 'Three', 're: Three']);
  });

  it('shows its status, progress, last success and error', async (test) => {
    const [remote, storage, seen] = [mapRemote(), new DBOPFS({ backend: 'memory' }), []];
    for (const name of ['a', 'b']) await say(await sessionOn(storage, name), 'One');
    const { sync } = await device(test, remote, { storage });
    sync.subscribe(() => seen.push(sync.getSnapshot()));
    await sync.now();
    assert.deepEqual(
      seen.find(({ progress }) => progress),
      { status: 'syncing', progress: { done: 0, total: 2 }, lastSuccess: null, error: null, unsent: 2, problems: [] },
    );
    const { lastSuccess } = sync.getSnapshot();
    assert.ok(lastSuccess > 0 && sync.getSnapshot() === seen.at(-1));

    const cause = new Error('signed out');
    remote.fault = () => Promise.reject(cause);
    const error = await sync.now().catch((error) => error);
    assert.deepEqual(
      [error.code, error.cause, sync.getSnapshot()],
      ['SYNC_REMOTE_FAILED', cause, { status: 'error', progress: null, lastSuccess, error, unsent: 0, problems: [] }],
    );
    remote.fault = undefined;
    await sync.now();
    assert.deepEqual([sync.getSnapshot().status, sync.getSnapshot().error], ['idle', null]);
  });

  it('polls with one request, less and less often', async (test) => {
    test.mock.timers.enable({ apis: ['setTimeout'] });
    const remote = mapRemote();
    const { sync } = await device(test, remote);
    await sync.now();
    remote.requests.length = 0;
    for (let second = 0; second < 600; second += 1) {
      test.mock.timers.tick(1000);
      await new Promise(setImmediate);
    }
    assert.ok(remote.requests.length >= 10 && remote.requests.length <= 15, String(remote.requests.length));
    assert.deepEqual(new Set(remote.requests), new Set(['get']));
  });

  it('holds up no turn while the remote hangs, and stops all the same', async (test) => {
    const remote = Object.assign(mapRemote(), { fault: () => new Promise(() => {}) });
    const { storage, sync } = await device(test, remote);
    const waiting = codeOf(sync.now());
    await eventually(() => remote.requests.length > 0);
    await say(await serviceOn(storage, 'a'), 'One');
    assert.deepEqual(await sync.stop({ signal: AbortSignal.timeout(100) }), { unsent: 1 });
    assert.deepEqual(
      [await waiting, await codeOf(sync.now()), sync.getSnapshot().status],
      ['SYNC_STOPPED', 'SYNC_STOPPED', 'stopped'],
    );
  });

  it('sends changes from one of the syncs of a store, and from the next when that stops', async (test) => {
    const [backend, objects] = [mapBackend(), new Map()];
    const remotes = [mapRemote(objects), mapRemote(objects)];
    const tabs = [];
    for (const remote of remotes) {
      tabs.push(await device(test, remote, { storage: new DBOPFS({ backend }) }));
      await tabs.at(-1).sync.now();
      remote.requests.length = 0;
    }
    const session = await sessionOn(tabs[1].storage, 'a');
    await say(session, 'One');
    await eventually(() => remotes[0].requests.includes('put') && tabs[1].sync.getSnapshot().status === 'idle');
    assert.deepEqual(remotes[1].requests, []);
    await tabs[0].sync.stop();
    await say(session, 'Two');
    await eventually(() => remotes[1].requests.includes('put'));
  });

  it("syncs the app's tables, and no others", async (test) => {
    const [objects, tables] = [new Map(), ['settings']];
    const [a, b] = [
      await device(test, mapRemote(objects), { tables }),
      await device(test, mapRemote(objects), { tables }),
    ];
    await a.storage.setMany('settings', { 'theme.json': { dark: true }, font: 'serif' });
    await a.storage.set('secrets', 'key', 'sk');
    for (const { sync } of [a, b]) await sync.now();
    await b.storage.delete('settings', 'font');
    await eventually(async () => !(await a.storage.hasKey('settings', 'font')));
    assert.deepEqual(
      [await b.storage.getAll('settings'), await b.storage.count('secrets')],
      [{ 'theme.json': { dark: true } }, 0],
    );
  });

  it('names the chat that is held up, and counts it as unsent', async (test) => {
    const remote = mapRemote();
    const refusing = {
      ...remote,
      put: (key, bytes, options) =>
        bytes.length > 9000 ? Promise.reject(new Error('too large')) : remote.put(key, bytes, options),
    };
    const { storage, sync } = await device(test, refusing);
    await say(await serviceOn(storage, 'large'), 'One', 'x'.repeat(10_000));
    await say(await serviceOn(storage, 'small'), 'Two');
    assert.equal(await codeOf(sync.now()), 'SYNC_REMOTE_FAILED');
    const { unsent, problems } = sync.getSnapshot();
    assert.deepEqual(
      [unsent, problems.map(({ name, error }) => [name, error.cause.message])],
      [1, [['large', 'too large']]],
    );
  });

  it('keeps each device on its branch, and names the other', async (test) => {
    const objects = new Map();
    const [a, b] = [await device(test, mapRemote(objects)), await device(test, mapRemote(objects))];
    const services = [await serviceOn(a.storage, 'a'), await serviceOn(b.storage, 'a')];
    await say(services[0], 'One');
    for (const { sync } of [a, b]) await sync.now();
    await Promise.all([say(services[0], 'Here'), say(services[1], 'There')]);
    for (const { sync } of [a, b, a]) await sync.now();
    await eventually(() => services.every((service) => service.getSnapshot().otherBranch));
    assert.deepEqual(
      services.map((service) => textsOf(service)[2]),
      ['Here', 'There'],
    );
    await services[0].switchBranch(services[0].getSnapshot().otherBranch);
    assert.deepEqual([textsOf(services[0])[2], services[0].getSnapshot().otherBranch], ['There', null]);
  });

  it('reports a wrong passphrase, and changes nothing', async (test) => {
    const remote = mapRemote();
    await (await device(test, remote, { encryption: { passphrase: 'right' } })).sync.now();
    const { storage, sync } = await device(test, remote, { encryption: { passphrase: 'wrong' } });
    await say(await sessionOn(storage, 'a'), 'One');
    assert.deepEqual(
      [await codeOf(sync.now()), [...remote.objects.keys()], await storage.count('chats')],
      ['APP_DATA_LOCKED', ['key'], 1],
    );
  });

  it('joins one export that two devices imported, and takes the files of version 0.1', async (test) => {
    const objects = new Map();
    const [a, b] = [await device(test, mapRemote(objects)), await device(test, mapRemote(objects))];
    for (const { storage } of [a, b]) await new ChatLibrary(storage).import(chatGPTExport('Shared'));
    for (const path of ['released/service-1', 'released/session', 'stored/legacy-raw-tools', 'stored/legacy-plain']) {
      await a.storage.writeFile('chats', path, readFileSync(new URL(`../fixtures/${path}.jsonl`, import.meta.url)));
    }
    const before = await contentsOf(a.storage);
    for (const { sync } of [a, b, a]) await sync.now();
    assert.deepEqual([await contentsOf(a.storage), await contentsOf(b.storage)], [before, before]);
  });

  it('refuses bad options, and a remote whose answers could pass for an empty one', async (test) => {
    const options = { storage: new DBOPFS({ backend: 'memory' }), remote: mapRemote(), encryption: KEY };
    for (const bad of [
      { encryption: undefined },
      { encryption: { passphrase: '' } },
      { remote: {} },
      { storage: { get() {}, set() {} } },
      { bucket: 'a' },
      { tables: ['chats'] },
      { move: 'yes' },
    ]) {
      assert.equal(await codeOf(startSync({ ...options, ...bad })), 'TypeError');
    }
    const { sync } = await device(test, { ...mapRemote(), get: async () => undefined });
    assert.equal(await codeOf(sync.now()), 'SYNC_UNSUPPORTED');
  });
});
