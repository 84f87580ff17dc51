import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';
import { endWithThisProcess } from '../command.js';
import { LOOPBACK, freePort } from '../ports.js';
import { Failure, messageOf } from '../report.js';
import { programOf } from '../setup/conda.js';
import { pinned } from '../setup/versions.js';

const [BUCKET, REGION] = ['chats', 'us-east-1'];
const LOG_TAIL_LENGTH = 600;
const POLL_MS = 100;

/** @typedef {{ accessKeyId: string, secretAccessKey: string }} Credentials */

/** Each listens on loopback alone, and reports to nobody. */
const SERVERS = {
  minio: {
    program: 'minio',
    condaPackage: `minio-server=${pinned.minio}`,
    /** @type {(folder: string, port: number) => string[]} */
    args: (folder, port) => [
      'server',
      folder,
      '--address',
      `${LOOPBACK}:${port}`,
      '--certs-dir',
      join(folder, '.certs'),
      '--quiet',
    ],
    /** @param {Credentials} credentials */
    env: ({ accessKeyId, secretAccessKey }) => ({
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_ROOT_USER: accessKeyId,
      MINIO_ROOT_PASSWORD: secretAccessKey,
    }),
  },
  seaweedfs: {
    program: 'weed',
    condaPackage: `seaweedfs=${pinned.seaweedFs}`,
    /** @type {(folder: string, port: number) => string[]} */
    args: (folder, port) => [
      'mini',
      `-dir=${folder}`,
      `-ip=${LOOPBACK}`,
      `-ip.bind=${LOOPBACK}`,
      `-s3.port=${port}`,
      '-webdav=false',
      '-admin.ui=false',
      '-s3.port.iceberg=0',
      '-master.telemetry=false',
    ],
    /** @param {Credentials} credentials */
    env: ({ accessKeyId, secretAccessKey }) => ({
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
    }),
  },
};

/**
 * Starts an S3 server on loopback with one bucket, which any origin may call, and resolves once it takes writes.
 * It ends with this process at the latest. Without `folder`, its objects go with it.
 * @param {{ server?: keyof typeof SERVERS, port?: number, folder?: string, credentials?: Credentials, env?: Record<string, string> }} [options]
 */
export async function startBucket({ server = 'minio', port, folder, credentials, env } = {}) {
  const program = await programOf(SERVERS[server]);
  const directory = folder ?? mkdtempSync(join(tmpdir(), 'chatkeep-bucket-'));
  mkdirSync(directory, { recursive: true });
  const keys = credentials ?? { accessKeyId: 'chatkeep', secretAccessKey: randomBytes(16).toString('hex') };
  const chosenPort = port ?? (await freePort());
  const [endpoint, args] = [`http://${LOOPBACK}:${chosenPort}`, SERVERS[server].args(directory, chosenPort)];
  const client = new AwsClient({ ...keys, service: 's3', region: REGION, retries: 0 });
  /** @type {(method: string, path: string, body?: string) => Promise<boolean>} */
  const succeeds = (method, path, body) =>
    client.fetch(`${endpoint}/${BUCKET}${path}`, { method, body }).then(
      ({ ok }) => ok,
      () => false,
    );
  /** @type {() => Promise<void>} */
  let kill;

  async function start() {
    const child = spawn(program, args, {
      cwd: directory,
      env: { PATH: process.env.PATH, HOME: directory, ...SERVERS[server].env(keys), ...env },
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    endWithThisProcess(child);
    let logTail = '';
    child.stderr.on('data', (text) => (logTail = (logTail + text).slice(-LOG_TAIL_LENGTH)));
    const ended = once(child, 'close').then(
      ([status, signal]) => `${program} ended with ${signal ?? `status ${status}`}:\n${logTail.trim()}`,
      messageOf,
    );
    kill = async () => void (child.kill('SIGKILL'), await ended);
    while (!(
      ((await succeeds('HEAD', '')) || (await succeeds('PUT', ''))) &&
      (await succeeds('PUT', '/ready', 'ready')) &&
      (await succeeds('DELETE', '/ready'))
    )) {
      const reason = await Promise.race([ended, sleep(POLL_MS)]);
      if (reason) throw new Failure(reason);
    }
  }

  await start();
  return {
    endpoint,
    bucket: BUCKET,
    region: REGION,
    credentials: keys,
    kill: () => kill(),
    /** After `kill`, with the same objects and address. */
    restart: start,
    async stop() {
      await kill();
      if (!folder) rmSync(directory, { recursive: true, force: true });
    },
  };
}
