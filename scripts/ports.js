import { once } from 'node:events';
import { createServer } from 'node:net';
import { Failure } from './report.js';

export const LOOPBACK = '127.0.0.1';

/** @param {string | undefined} setting The value of `PORT`. */
export function portFrom(setting) {
  if (!setting) return undefined;
  if (!/^\d+$/.test(setting) || Number(setting) > 65535)
    throw new Failure(`PORT must be from 0 to 65535, not ${setting}.`);
  return Number(setting);
}

export async function freePort() {
  const probe = createServer().listen(0, LOOPBACK);
  await once(probe, 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (probe.address());
  await once(probe.close(), 'close');
  return port;
}
