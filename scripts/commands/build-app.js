import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { appFiles, appNotices, listOf } from '../app-files.js';
import { build } from '../build/build.js';
import { inProject } from '../paths.js';
import { report } from '../report.js';

export const APP_FOLDER = inProject('target/app');

/** Writes the app as a folder that any static host can serve. */
export async function main() {
  await build();
  const files = appFiles();
  const others = {
    'files.json': listOf(files),
    'model.json': JSON.stringify({ state: 'none' }),
    'THIRD-PARTY-NOTICES.txt': appNotices(),
  };
  rmSync(APP_FOLDER, { recursive: true, force: true });
  for (const [path, content] of [...files, ...Object.entries(others)]) {
    mkdirSync(dirname(join(APP_FOLDER, path)), { recursive: true });
    writeFileSync(join(APP_FOLDER, path), content);
  }
  report(`The app is in ${relative(process.cwd(), APP_FOLDER)}. Serve that folder by HTTPS, under any path.`);
}
