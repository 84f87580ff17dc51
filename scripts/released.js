import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { run } from './command.js';
import { inProject } from './paths.js';
import { report } from './report.js';

/**
 * Builds a released commit from this repository's history, once. Resolves its folder.
 * @param {string} commit
 */
export async function buildRelease(commit) {
  const folder = inProject('target/released', commit);
  if (existsSync(`${folder}/dist`)) return folder;
  report(`Building the release ${commit}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(inProject('target/released'), { recursive: true });
  await run('git', ['clone', '--quiet', '--no-checkout', inProject(''), folder]);
  await run('git', ['checkout', '--quiet', commit], { cwd: folder });
  await run('npm', ['run', 'build'], { cwd: folder });
  return folder;
}
