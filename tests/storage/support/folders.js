import { mkdtempSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = mkdtempSync(join(tmpdir(), 'chatkeep-storage-'));
process.once('exit', () => rmSync(root, { recursive: true, force: true }));

export const newFolder = () => mkdtempSync(join(root, 'store-'));

/** The paths below `folder` that have `text` in their name or bytes. */
export function filesMentioning(folder, text) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => [
    join(entry.parentPath, entry.name),
    entry.isFile(),
  ]);
  return entries
    .filter(
      ([path, isFile]) => path.slice(folder.length).includes(text) || (isFile && readFileSync(path).includes(text)),
    )
    .map(([path]) => path);
}
