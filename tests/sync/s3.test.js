// `s3()` against real MinIO and, for what that cannot be made to do, against a server of the test's own.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, describe, it } from 'node:test';
import { AwsClient } from 'aws4fetch';
import { s3 } from 'chatkeep/sync';
import { startBucket } from '../../scripts/bucket/server.js';
import { useChromium } from '../support/chromium.js';
import { codeOf } from '../support/page/stores.js';
import { objectsOf, openDevice, optionsOf } from './support/two-profiles.js';

const BYTES = Uint8Array.of(1, 2, 3);
const IF_ABSENT = { ifAbsent: true };

describe('s3 on MinIO', { timeout: 900_000 }, () => {
  const { openPage } = useChromium();
  let bucket;
  before(
    async () => (bucket = await startBucket({ env: { MINIO_API_CORS_ALLOW_ORIGIN: 'https://another.invalid' } })),
    { timeout: 900_000 },
  );
  after(() => bucket?.stop());

  it('gets, puts, lists and deletes below its prefix alone', async () => {
    const [remote, neighbour] = [
      s3(optionsOf(bucket, '/users/a & b+\u00e9')),
      s3(optionsOf(bucket, 'users/a & b+\u00e92')),
    ];
    await neighbour.put('other', BYTES, IF_ABSENT);
    const wins = await Promise.all(Array.from({ length: 6 }, () => remote.put('x/1', BYTES, IF_ABSENT)));
    assert.equal(wins.filter(Boolean).length, 1);
    await remote.put('x/2', BYTES, { ifAbsent: false });
    assert.deepEqual(
      [await remote.get('x/1'), await remote.get('x/3'), await remote.list('x/', { after: 'x/1' })],
      [BYTES, null, ['x/2']],
    );
    for (const key of ['x/1', 'missing']) await remote.delete(key);
    assert.deepEqual([...(await objectsOf(remote)).keys()], ['x/2']);
  });

  it('says what is wrong with the credentials or the bucket', async () => {
    assert.equal(
      await codeOf(
        s3({ ...optionsOf(bucket), credentials: { accessKeyId: 'chatkeep', secretAccessKey: 'wrong' } }).get('key'),
      ),
      'SYNC_DENIED',
    );
    await assert.rejects(s3({ ...optionsOf(bucket), bucket: 'missing' }).get('key'), {
      code: 'SYNC_REMOTE_FAILED',
      message: /NoSuchBucket/,
    });
  });

  it('asks for credentials once, and again when they are refused or about to run out', async () => {
    const given = [
      { ...bucket.credentials, secretAccessKey: 'revoked' },
      { ...bucket.credentials, expiration: new Date(Date.now() + 1000) },
      bucket.credentials,
    ];
    let asked = 0;
    const remote = s3({ ...optionsOf(bucket), credentials: async () => given[asked++] });
    for (let round = 0; round < 2; round += 1) await Promise.all([remote.list('x', {}), remote.list('y', {})]);
    assert.equal(asked, 3);
  });

  it("signs with the server's time when its own clock is wrong", async (test) => {
    const { now } = Date;
    test.mock.method(Date, 'now', () => now() - 86_400_000);
    assert.equal(await s3(optionsOf(bucket, 'late')).put('a', BYTES, IF_ABSENT), true);
  });

  it('reports a bucket that is full', async () => {
    const admin = new AwsClient({ ...bucket.credentials, service: 's3', region: bucket.region, retries: 0 });
    await admin.fetch(`${bucket.endpoint}/small`, { method: 'PUT' });
    const quota = await admin.fetch(`${bucket.endpoint}/minio/admin/v3/set-bucket-quota?bucket=small`, {
      method: 'PUT',
      body: JSON.stringify({ size: 1000, quota: 1000, quotatype: 'hard' }),
    });
    assert.equal(quota.status, 200);
    assert.equal(
      await codeOf(s3({ ...optionsOf(bucket), bucket: 'small' }).put('a', new Uint8Array(2000), IF_ABSENT)),
      'SYNC_FULL',
    );
  });

  it('tells a missing CORS rule from a missing server', async (test) => {
    const { run } = await openDevice(await openPage(test), optionsOf(bucket));
    assert.equal(await run(({ codeOf, sync }) => codeOf(sync.now())), 'SYNC_CORS');
  });
});

describe('s3 on another server', () => {
  async function serving(test, answer) {
    const server = createServer((request, response) => {
      const [status, body, headers] = answer(request, new URL(request.url, 'http://server.invalid').searchParams);
      response.writeHead(status, headers).end(body);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    test.after(() => server.close().closeAllConnections());
    return s3({
      endpoint: `http://127.0.0.1:${server.address().port}`,
      bucket: 'b',
      credentials: { accessKeyId: 'a', secretAccessKey: 's', sessionToken: 'token' },
    });
  }

  it('refuses one that ignores If-None-Match, before it writes anything that matters', async (test) => {
    const paths = [];
    const remote = await serving(test, ({ url }) => (paths.push(url), [200]));
    assert.equal(await codeOf(remote.put('key', BYTES, IF_ABSENT)), 'SYNC_UNSUPPORTED');
    assert.ok(paths.every((path) => path.startsWith('/b/probe-')));
  });

  it('goes on past an empty page, and tries again after a conflict or a server error', async (test) => {
    const statuses = [409, 503];
    const remote = await serving(test, ({ headers }, query) => {
      assert.equal(headers['x-amz-security-token'], 'token');
      const page = query.has('continuation-token')
        ? '<Contents><Key>a&amp;b</Key></Contents>'
        : '<NextContinuationToken>t</NextContinuationToken>';
      return [statuses.shift() ?? 200, `<ListBucketResult>${page}</ListBucketResult>`];
    });
    assert.deepEqual(await remote.list('', {}), ['a&b']);
  });

  it('waits out a limit of one write a second', async (test) => {
    let last = 0;
    const remote = await serving(test, () => (Date.now() - last < 1000 ? [429] : ((last = Date.now()), [200])));
    for (let write = 0; write < 2; write += 1) assert.equal(await remote.put('key', BYTES), true);
  });

  it("names the bucket's region when it is sent there, and does not follow", async (test) => {
    const remote = await serving(test, () => [
      301,
      '',
      { 'x-amz-bucket-region': 'eu-north-1', Location: '/elsewhere' },
    ]);
    await assert.rejects(remote.list('', {}), { code: 'SYNC_REMOTE_FAILED', message: /in the region eu-north-1/ });
  });

  it('knows a server without conditional writes by its code, whatever the status', async (test) => {
    const remote = await serving(test, () => [400, '<Error><Code>NotImplemented</Code></Error>']);
    assert.equal(await codeOf(remote.put('key', BYTES, IF_ABSENT)), 'SYNC_UNSUPPORTED');
  });

  it('takes no web page for an empty list', async (test) => {
    assert.equal(
      await codeOf((await serving(test, () => [200, '<html>Sign in</html>'])).list('', {})),
      'SYNC_REMOTE_FAILED',
    );
  });
});
