import { build } from '../build/build.js';
import { run } from '../command.js';
import { inProject } from '../paths.js';

/** @param {string[]} chosen */
export async function main(chosen) {
  await build();
  await run('npm', ['ci', '--ignore-scripts'], { cwd: inProject('benches') });
  await run(process.execPath, [inProject('benches/run.js'), ...chosen], { stdio: 'inherit' });
}
