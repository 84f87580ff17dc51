// A remote on S3, or on any server that speaks its API and honours `If-None-Match`.

import type { Remote, S3Options } from '../types/sync.js';
import { syncError } from './errors.js';
import { type Answer, type Send, failureOf, sender, tagsIn } from './s3-requests.js';

function bucketUrl({ endpoint, bucket }: S3Options): string {
  const url = URL.canParse?.(endpoint) === false ? undefined : new URL(endpoint);
  if (!url || !/^https?:$/.test(url.protocol)) throw new TypeError('endpoint must be an http or https URL');
  if (typeof bucket !== 'string' || !/^[\w.-]+$/.test(bucket))
    throw new TypeError('bucket must be the name of a bucket');
  const path = url.pathname.replace(/\/+$/, '');
  return `${url.origin}${path}${url.hostname.startsWith(`${bucket}.`) ? '' : `/${bucket}`}`;
}

/** With a slash at its end, or `users/4` would list the objects of `users/42`. */
function folderOf(prefix: unknown = ''): string {
  const names = typeof prefix === 'string' ? prefix.split('/').filter(Boolean) : undefined;
  if (!names || names.some((name) => name === '.' || name === '..'))
    throw new TypeError('prefix must be a path with no "." or ".." in it');
  return names.map((name) => `${name}/`).join('');
}

function checked(answer: Answer): Answer {
  if (answer.status < 200 || answer.status >= 300) throw failureOf(answer);
  return answer;
}

export function s3(options: S3Options): Remote {
  const extra = Object.keys(options).find(
    (option) => !['endpoint', 'bucket', 'prefix', 'region', 'credentials'].includes(option),
  );
  if (extra) throw new TypeError(`s3 has no option ${extra}`);
  const [bucket, folder] = [bucketUrl(options), folderOf(options.prefix)];
  const send: Send = sender(options);
  const urlOf = (key: string): string => `${bucket}/${(folder + key).split('/').map(encodeURIComponent).join('/')}`;
  let probed: Promise<void> | undefined;
  let hasBegun = false;

  async function put(key: string, body: Uint8Array<ArrayBuffer>, ifAbsent: boolean): Promise<boolean> {
    const answer = await send('PUT', urlOf(key), { body, headers: ifAbsent ? { 'If-None-Match': '*' } : {} });
    return answer.status !== 412 && !!checked(answer);
  }

  async function remove(key: string): Promise<void> {
    const answer = await send('DELETE', urlOf(key));
    if (answer.code !== 'NoSuchKey') checked(answer);
  }

  /** Some servers ignore the header and overwrite, which would lose changes without a word. */
  async function probe(): Promise<void> {
    const key = `probe-${crypto.randomUUID()}`;
    await put(key, new Uint8Array(1), true);
    const overwrites = await put(key, new Uint8Array(1), true).finally(() => remove(key));
    if (overwrites)
      throw syncError(
        'SYNC_UNSUPPORTED',
        'the bucket ignores If-None-Match, so devices would overwrite each other; use a server that supports conditional writes',
      );
  }

  const probing = (): Promise<void> =>
    (probed ??= probe().catch((error: unknown) => {
      probed = undefined;
      throw error;
    }));

  return {
    async get(key) {
      // At the start, so that the first turn does not pay for it. A bucket that is full can still be read.
      const isFirst = !hasBegun;
      hasBegun = true;
      if (isFirst) await probing().catch(() => undefined);
      const answer = await send('GET', urlOf(key), { isPolled: key.includes('/feed/') });
      return answer.status === 404 && answer.code !== 'NoSuchBucket' ? null : checked(answer).bytes;
    },

    async put(key, bytes, { ifAbsent } = { ifAbsent: false }) {
      if (ifAbsent) await probing();
      return put(key, bytes, ifAbsent);
    },

    async list(prefix, { after } = {}) {
      const query = { 'list-type': '2', prefix: folder + prefix, ...(after && { 'start-after': folder + after }) };
      // A server may end a page before it has found a key.
      for (let token: string | undefined; ;) {
        const pairs = Object.entries({ ...query, ...(token && { 'continuation-token': token }) });
        const { bytes } = checked(
          await send('GET', `${bucket}/?${pairs.map((pair) => pair.map(encodeURIComponent).join('=')).join('&')}`),
        );
        const text = new TextDecoder().decode(bytes);
        if (!text.includes('</ListBucketResult>'))
          throw syncError('SYNC_REMOTE_FAILED', `${bucket} did not answer as an S3 bucket does; check the endpoint`);
        const keys = tagsIn(text, 'Key').filter((key) => !key.endsWith('/'));
        [token] = tagsIn(text, 'NextContinuationToken');
        if (keys.length > 0 || !token) return keys.map((key) => key.slice(folder.length));
      }
    },

    delete: remove,
  };
}
