// Chromium profiles that sync through MinIO behind nginx, whose log counts the requests as a server does.
import assert from 'node:assert/strict';
import { after, before, describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { s3 } from 'chatkeep/sync';
import { startBucket } from '../../scripts/bucket/server.js';
import { useChromium } from '../support/chromium.js';
import { eventually } from '../support/page/stores.js';
import { startNginx, startPoorLink } from './support/proxies.js';
import { openDevice, optionsOf } from './support/two-profiles.js';

const SIZE = 20_000_000;

describe('sync behind nginx', { timeout: 900_000 }, () => {
  const profiles = [useChromium(), useChromium()];
  let [bucket, nginx] = [];
  before(async () => (nginx = await startNginx((bucket = await startBucket()).endpoint)), { timeout: 900_000 });
  after(() => Promise.all([nginx?.stop(), bucket?.stop()]));

  const options = (prefix, { endpoint } = nginx) => optionsOf({ ...bucket, endpoint }, prefix);
  async function open(test, number, options) {
    const device = await openDevice(await profiles[number].openPage(test), options, { applicationId: options.prefix });
    await device.now();
    return device;
  }

  it('has a limit that a whole attachment would meet', async () => {
    await assert.rejects(s3(options('limit')).put('large', new Uint8Array(1_100_000)), {
      message: /for its size \(413/,
    });
  });

  it('brings 20 MB over a connection that drops, and a turn that is taken meanwhile first', async (test) => {
    const link = await startPoorLink(test, nginx.endpoint, { bytesPerSecond: 1_500_000, dropEvery: 1_400_000 });
    const [laptop, phone] = [await open(test, 0, options('large', link)), await open(test, 1, options('large'))];
    const id = await laptop.run(async (app, size) => {
      const random = () => crypto.getRandomValues(new Uint8Array(50_000));
      const file = new File(
        [new Blob(['%PDF-1.7\n', ...Array.from({ length: size / 50_000 }, random)]).slice(0, size)],
        'scan.pdf',
      );
      app.service = await app.serviceOn(app.storage, 'a');
      await app.service.send({ text: 'See this', attachments: [file] });
      return app.service.getSnapshot().messages[0].attachments[0].id;
    }, SIZE);
    const arrival = (text) =>
      phone.run(async ({ eventually, serviceOn, storage, textsOf }, text) => {
        const service = await serviceOn(storage, 'a');
        await eventually(() => textsOf(service).includes(text));
      }, text);
    const hasFile = () => phone.run(async ({ library }, id) => !!(await library.attachment(id)), id);
    await arrival('See this');
    await eventually(() => link.drops > 0);

    const start = Date.now();
    await Promise.all([laptop.run(({ say, service }) => say(service, 'Meanwhile')), arrival('re: Meanwhile')]);
    const waited = Date.now() - start;
    assert.ok(waited <= 5000 && link.sent < SIZE, `the turn took ${waited} ms, and came after ${link.sent} bytes`);

    await eventually(hasFile);
    const digest = await phone.run(async ({ library }, id) => {
      const bytes = await (await library.attachment(id)).arrayBuffer();
      return [...new Uint8Array(await crypto.subtle.digest('SHA-256', bytes))];
    }, id);
    test.diagnostic(`${link.sent} bytes were sent through ${link.drops} drops, and the turn took ${waited} ms`);
    assert.equal(Buffer.from(digest).toString('hex'), id);
    assert.ok(link.drops >= 10 && link.sent <= 1.5 * SIZE, JSON.stringify(link));
  });

  it('polls with one request, and sees the entry that it was told is missing', async (test) => {
    const [laptop, phone] = [await open(test, 0, options('idle')), await open(test, 1, options('idle'))];
    await phone.run(({ sync }) => sync.stop());
    await laptop.now();
    await sleep(100);
    const before = nginx.requests().length;
    // Chromium would keep a preflight for five seconds even if the server had not asked it to.
    await sleep(5500);
    for (let poll = 0; poll < 5; poll += 1) await laptop.now();
    await sleep(100);
    const polls = nginx.requests().slice(before);
    assert.deepEqual(new Set(polls.map((line) => line.replace(/ \/.*\/feed\/.*/, ' feed'))), new Set(['GET 404 feed']));
    // The timer has made at most two of its own.
    assert.ok(polls.length >= 5 && polls.length <= 7, String(polls));
    const other = await open(test, 1, options('idle'));
    await other.run(async ({ say, sessionOn, storage }) => say(await sessionOn(storage, 'a'), 'One'));
    await other.now();
    await laptop.now();
    assert.equal(await laptop.run(({ storage }) => storage.count('chats')), 1);
  });
});
