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
}

type Content = { body?: Uint8Array<ArrayBuffer>; headers?: Record<string, string> };
export type Send = (method: string, url: string, content?: Content) => Promise<Answer>;

const TRIES = 3;
const FIRST_PAUSE_MS = 150;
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
  if (answer.status === 501)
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
    // A cached "not found" would hide the feed's next entry.
    const response = await fetch(url, { ...init, cache: 'no-store', redirect: 'error', signal: controller.signal });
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
    };
  } finally {
    clearTimeout(timer);
  }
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
      `${url.origin} does not allow requests from ${location.origin}; give the bucket a CORS rule for that origin, the methods GET, PUT and DELETE, and all headers`,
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

  return async (method, address, { body, headers } = {}) => {
    let refused: S3Credentials | undefined;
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
      const answer = await fetched(signed.url, { method, headers: signed.headers, body }, body?.length ?? 0).catch(
        async (cause: unknown) => {
          if (tries === TRIES || (cause as Error).name === 'AbortError') throw await unanswered(signed.url, cause);
        },
      );
      if (answer && (tries === TRIES || !(isDenied(answer) || passes(answer)))) return answer;
      refused = undefined;
      if (!answer || passes(answer))
        await new Promise((resolve) => setTimeout(resolve, FIRST_PAUSE_MS * tries * (1 + Math.random())));
      else if (Math.abs(answer.serverTime - time) > MAX_SKEW_MS) skew = answer.serverTime - Date.now();
      else if (typeof source === 'function' && tries === 1) refused = used;
      else return answer;
    }
  };
}
