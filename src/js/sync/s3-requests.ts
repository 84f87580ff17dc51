// Signed requests to a bucket: their credentials, their retries, and what their failures mean.

import { AwsV4Signer } from 'aws4fetch';
import type { ChatkeepError } from '../types/errors.js';
import type { S3Credentials, S3Options } from '../types/sync.js';
import { coded, syncError } from './errors.js';

export interface Answer {
  status: number;
  bytes: Uint8Array;
  /** Of S3's error, if it is one. */
  code: string;
  message: string;
  serverTime: number;
  /** The bucket's region, if the answer says. */
  region: string;
}

type Content = { body?: Uint8Array<ArrayBuffer>; headers?: Record<string, string>; isPolled?: boolean };
export type Send = (method: string, url: string, content?: Content) => Promise<Answer>;

const TRIES = 3;
const FIRST_PAUSE_MS = 150;
/** R2 takes one write a second to a key, and answers 429 to more. */
const RATE_PAUSE_MS = 1100;
const RENEW_BEFORE_MS = 60_000;
/** A request is given up when nothing has come for this long. An upload, which shows no progress, gets more by its size. */
const [STALL_MS, SLOWEST_BYTES_PER_MS] = [30_000, 10];
/** Servers take a request whose time is off by up to 15 minutes. */
const MAX_SKEW_MS = 300_000;

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

/** Workers and Node have no DOMParser, and S3's answers are flat. */
export function tagsIn(xml: string, tag: string): string[] {
  const character = (whole: string, name: string): string =>
    name.startsWith('#') ? String.fromCodePoint(Number(`0${name.slice(1)}`)) : (ENTITIES[name] ?? whole);
  return Array.from(xml.matchAll(new RegExp(`<${tag}>([^<]*)</${tag}>`, 'g')), ([, text = '']) =>
    text.replace(/&(#x[\da-fA-F]{1,5}|#\d{1,6}|[a-z]+);/g, character),
  );
}

const isFull = ({ status, code }: Answer): boolean => status === 507 || /Quota|StorageFull|CapExceeded/i.test(code);
const isDenied = (answer: Answer): boolean =>
  !isFull(answer) && (answer.status === 401 || answer.status === 403 || /Token|AuthorizationHeader/.test(answer.code));
/** Amazon gives 409 while another conditional write to the key is under way. */
const passes = (answer: Answer): boolean =>
  !isFull(answer) && [408, 409, 429, 500, 502, 503, 504].includes(answer.status);

export function failureOf(answer: Answer): ChatkeepError {
  const said = `${[answer.status, answer.code].join(' ').trim()}${answer.message && `: ${answer.message}`}`;
  if (isFull(answer)) return syncError('SYNC_FULL', `the bucket is full (${said}); raise its quota, and sync goes on`);
  if (isDenied(answer))
    return syncError(
      'SYNC_DENIED',
      `the bucket refused the credentials (${said}); check them, the region, and that their policy allows getting, putting, deleting and listing under the prefix`,
    );
  // A browser hides the status of a redirect that it has not followed.
  if (answer.status === 0 || (answer.status >= 300 && answer.status < 400))
    return syncError(
      'SYNC_REMOTE_FAILED',
      `the bucket is at another endpoint${answer.region && `, in the region ${answer.region}`} (it answered ${answer.status ? said : 'with a redirect'}); set the endpoint and the region to the bucket's own`,
    );
  if (answer.status === 413)
    return syncError('SYNC_REMOTE_FAILED', `the server refused an object for its size (${said}); it must take 1 MB`);
  if (answer.status === 501 || answer.code === 'NotImplemented')
    return syncError(
      'SYNC_UNSUPPORTED',
      `the server lacks a part of S3 (${said}); use one that supports conditional writes`,
    );
  return syncError(
    'SYNC_REMOTE_FAILED',
    `the bucket answered ${said}; ${passes(answer) ? 'sync will try again' : 'check the endpoint, the bucket and the region'}`,
  );
}

async function fetched(url: URL, init: RequestInit, size: number): Promise<Answer> {
  const controller = new AbortController();
  let timer = setTimeout(() => controller.abort(), STALL_MS + size / SLOWEST_BYTES_PER_MS);
  try {
    const response = await fetch(url, { ...init, redirect: 'manual', signal: controller.signal });
    const watched = new TransformStream({
      transform(chunk, stream) {
        clearTimeout(timer);
        timer = setTimeout(() => controller.abort(), STALL_MS);
        stream.enqueue(chunk);
      },
    });
    const bytes = new Uint8Array(await new Response(response.body?.pipeThrough(watched)).arrayBuffer());
    const text = response.ok ? '' : new TextDecoder().decode(bytes.subarray(0, 4096));
    const [code = '', message = '', time] = ['Code', 'Message', 'ServerTime'].map((tag) => tagsIn(text, tag)[0]);
    return {
      status: response.status,
      bytes,
      code,
      message,
      serverTime: Date.parse(time ?? response.headers.get('Date') ?? ''),
      region: response.headers.get('x-amz-bucket-region') ?? '',
    };
  } finally {
    clearTimeout(timer);
  }
}

/**
 * A cached "not found" would hide the feed's next entry. But Chromium repeats the preflight of every request that
 * passes its cache by, so a page asks for a polled key with the header that has any cache check with the server.
 */
function uncached(headers: Headers, isPolled: boolean): RequestInit {
  if (!isPolled || !('location' in globalThis)) return { headers, cache: 'no-store' };
  return { headers: [...headers, ['Cache-Control', 'no-cache']] };
}

/** A browser does not say why a request failed. If one that needs no permission gets through, it was CORS. */
async function unanswered(url: URL, cause: unknown): Promise<ChatkeepError> {
  const mayBeCors = 'location' in globalThis && (cause as Error).name === 'TypeError';
  const isThere =
    mayBeCors &&
    (await fetch(url, { mode: 'no-cors', method: 'HEAD', cache: 'no-store', signal: AbortSignal.timeout(5000) }).then(
      () => true,
      () => false,
    ));
  if (isThere)
    return syncError(
      'SYNC_CORS',
      `${url.origin} does not allow requests from ${location.origin}; give the bucket a CORS rule for that origin, the methods GET, PUT and DELETE, and all headers, and check that the endpoint is that of its region`,
      cause,
    );
  return syncError('SYNC_UNREACHABLE', `${url.origin} cannot be reached; sync goes on when it can`, cause);
}

function checkedCredentials(given: S3Credentials | undefined): S3Credentials {
  if (typeof given?.accessKeyId !== 'string' || typeof given.secretAccessKey !== 'string')
    throw new TypeError('credentials need an accessKeyId and a secretAccessKey');
  return given;
}

export function sender({ credentials: source, region }: S3Options): Send {
  const cache = new Map<string, ArrayBuffer>();
  let held = typeof source === 'function' ? undefined : Promise.resolve(checkedCredentials(source));
  /** How far the server's clock is ahead of this device's. */
  let skew = 0;

  async function credentials(refused?: S3Credentials): Promise<S3Credentials> {
    const before = held;
    const current = await before?.catch(() => undefined);
    const isGood =
      current &&
      current !== refused &&
      !(new Date(current.expiration ?? NaN).getTime() < Date.now() + skew + RENEW_BEFORE_MS);
    // Requests that find them stale at the same time share one renewal.
    if (held && (isGood || held !== before || typeof source !== 'function')) return held;
    cache.clear();
    return (held = (async () => checkedCredentials(await (source as () => Promise<S3Credentials>)()))().catch(
      (cause: unknown) => {
        throw coded(cause, 'SYNC_REMOTE_FAILED');
      },
    ));
  }

  return async (method, address, { body, headers, isPolled = false } = {}) => {
    let refused: S3Credentials | undefined;
    let hasRenewed = typeof source !== 'function';
    for (let tries = 1; ; tries += 1) {
      const used = await credentials(refused);
      const { accessKeyId, secretAccessKey, sessionToken } = used;
      const time = Date.now() + skew;
      const datetime = new Date(time).toISOString().replace(/[:-]|\.\d{3}/g, '');
      const signed = await new AwsV4Signer({
        method,
        url: address,
        headers,
        accessKeyId,
        secretAccessKey,
        sessionToken,
        service: 's3',
        region,
        cache,
        datetime,
      }).sign();
      const init = { method, body, ...uncached(signed.headers, isPolled) };
      let failure: ChatkeepError | undefined;
      const answer = await fetched(signed.url, init, body?.length ?? 0).catch(async (cause: unknown) => {
        if (tries >= TRIES || (cause as Error).name === 'AbortError') failure = await unanswered(signed.url, cause);
      });
      // R2 refuses credentials that have run out without CORS headers, so a page cannot tell that from a missing rule.
      const mayBeRefusal = answer ? isDenied(answer) : failure?.code === 'SYNC_CORS';
      refused = undefined;
      if (answer && mayBeRefusal && tries < TRIES && Math.abs(answer.serverTime - time) > MAX_SKEW_MS) {
        skew = answer.serverTime - Date.now();
      } else if (mayBeRefusal && !hasRenewed) {
        [refused, hasRenewed] = [used, true];
      } else if (failure) {
        throw failure;
      } else if (answer && (tries >= TRIES || !passes(answer))) {
        return answer;
      } else {
        const pause = answer?.status === 429 ? RATE_PAUSE_MS : FIRST_PAUSE_MS;
        await new Promise((resolve) => setTimeout(resolve, pause * tries * (1 + Math.random() / 2)));
      }
    }
  };
}
