import { ArchiveCore, SealCore } from '#sealing-wasm';
import type { Lent } from '../storage/lent.js';
import type { LentStore } from './server.js';

export { default as instantiate } from '#sealing-wasm';

export const openSeal = (backend: Lent, locks: Lent, encryption: unknown): Promise<SealCore> =>
  SealCore.open(backend, locks, encryption);

/** Opens the sealed backup that has this `start`, or begins a new one. Without `encryption`, it has the store's key. */
export function create({ seal }: LentStore, _: Lent, encryption: unknown, start?: Uint8Array): Promise<ArchiveCore> {
  if (start) return seal ? seal.openArchive(start, encryption) : ArchiveCore.open(start, encryption);
  return seal && encryption === undefined ? seal.newArchive() : ArchiveCore.create(encryption);
}
