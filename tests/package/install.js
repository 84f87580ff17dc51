import { execFile } from 'node:child_process';
import { cp, mkdtemp, realpath } from 'node:fs/promises';
import { existsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { inProject, projectRoot } from '../../scripts/paths.js';

// An outer `npm test` exports its settings, among them the checkout as the place to install to.
const userEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('npm_')));

/** Resolves what the program printed. A failure's message carries both of its streams. */
export async function runIn(cwd, [program, ...args], env = {}) {
  try {
    return (await promisify(execFile)(program, args, { cwd, env: { ...userEnv, ...env }, maxBuffer: Infinity })).stdout;
  } catch (cause) {
    throw new Error(`${cause.message}\n${cause.stdout}`, { cause });
  }
}

export async function newScratchDirectory() {
  return realpath(await mkdtemp(join(tmpdir(), 'chatkeep-package-')));
}

async function installConsumer(scratch, specifier, env) {
  const app = join(scratch, 'app');
  await cp(join(import.meta.dirname, 'consumer'), app, { recursive: true });
  await runIn(app, ['npm', 'install', '--no-audit', '--prefer-offline', specifier], env);
  return app;
}

/** Resolves the path of the tarball. */
export async function pack(scratch) {
  const [{ filename }] = JSON.parse(await runIn(projectRoot, ['npm', 'pack', '--json', '--pack-destination', scratch]));
  return join(scratch, filename);
}

/** Resolves the directory of an app that depends on the tarball. */
export async function installFromTarball(scratch) {
  return installConsumer(scratch, await pack(scratch));
}

/** A repository that holds the working tree, so that uncommitted changes are tested too. */
async function commitWorkingTree(repository) {
  const generated = ['.git', 'dist', 'node_modules', 'target'];
  await cp(projectRoot, repository, {
    recursive: true,
    filter: (path) => !generated.includes(relative(projectRoot, path)),
  });
  const git = ['git', '-c', 'user.name=test', '-c', 'user.email=test@example.invalid', '-c', 'commit.gpgsign=false'];
  await runIn(repository, [...git, 'init']);
  await runIn(repository, [...git, 'add', '.']);
  await runIn(repository, [...git, 'commit', '--message', 'Working tree']);
}

/** Spares compiling the dependencies again. The crate itself is rebuilt, since a clone's files are newer. */
async function copyCargoCache(target) {
  for (const part of ['release', 'wasm32-unknown-unknown/release']) {
    const source = inProject('target', part);
    if (existsSync(source)) await cp(source, join(target, part), { recursive: true, preserveTimestamps: true });
  }
}

/** Resolves the directory of an app that depends on a git URL, which npm has to build. */
export async function installFromGit(scratch) {
  const [repository, target] = [join(scratch, 'repository'), join(scratch, 'target')];
  await Promise.all([commitWorkingTree(repository), copyCargoCache(target)]);
  return installConsumer(scratch, `git+${pathToFileURL(repository)}`, { CARGO_TARGET_DIR: target });
}
