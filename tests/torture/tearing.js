// Aims a kill at a large write, by watching the profile's files from outside.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';

const PATIENCE_MS = 30_000;
const WATCH_MS = 15;

const sizeOf = (path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

function filesBelow(folder) {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isDirectory() ? filesBelow(join(folder, entry.name)) : join(folder, entry.name),
    );
  } catch {
    return [];
  }
}

/** Where Chromium, Firefox and Node keep a store's files. */
const storeFiles = (profile) =>
  ['data/Default/File System', 'storage/default', 'store'].flatMap((folder) => filesBelow(join(profile, folder)));

/**
 * Kills as soon as a file that has taken a write of `bulk` bytes starts to grow again. Resolves whether
 * the kill left only a part of that write.
 */
export async function killInWrite(rig, bulk) {
  const known = new Set(storeFiles(rig.profile).filter((path) => sizeOf(path) >= bulk));
  const isMidway = (size) => size % bulk > bulk / 50;
  let path;
  for (const end = performance.now() + PATIENCE_MS; performance.now() < end; await breathe()) {
    path ??= storeFiles(rig.profile).find((file) => !known.has(file) && sizeOf(file) >= bulk);
    // A write takes a few milliseconds, so no timer is quick enough.
    for (const until = performance.now() + WATCH_MS; path && performance.now() < until;) {
      if (isMidway(sizeOf(path))) return rig.kill().then(() => isMidway(sizeOf(path)));
    }
    if (path && sizeOf(path) >= 4 * bulk) break;
  }
  return rig.kill().then(() => false);
}
