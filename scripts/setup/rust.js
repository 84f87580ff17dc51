import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { outputOf, run } from '../command.js';
import { findProgram, withOnPath } from '../find-program.js';
import { withLock } from '../lock.js';
import { cacheRoot, cargoHome } from '../paths.js';
import { Failure, report } from '../report.js';
import { findCached } from './cache.js';
import { fromCondaForge } from './conda.js';
import { fromFirstSource } from './sources.js';
import { isAtLeast, oldestRust, pinned, versionOf } from './versions.js';

export const WASM_TARGET = 'wasm32-unknown-unknown';
const CONDA_ENTRY = `rust-${pinned.rust}`;

/**
 * @param {NodeJS.ProcessEnv} env
 * @param {boolean} linters
 */
function isSuitable(env, linters) {
  // Merely asking must not make rustup download a toolchain.
  const asking = { ...env, RUSTUP_AUTO_INSTALL: '0' };
  if (!isAtLeast(versionOf('rustc', asking), oldestRust)) return false;
  const wasmLibraries = outputOf('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET], asking);
  const programs = linters ? ['cargo', 'cargo-clippy', 'rustfmt'] : ['cargo'];
  return existsSync(wasmLibraries ?? '') && programs.every((program) => versionOf(program, asking));
}

/** The environment that selects rustup's copy of the pinned Rust, if it has one. */
function rustupEnv() {
  const env = { ...process.env, RUSTUP_TOOLCHAIN: pinned.rust };
  const rustc = outputOf('rustup', ['which', 'rustc'], { ...env, RUSTUP_AUTO_INSTALL: '0' });
  return rustc ? withOnPath(env, dirname(rustc)) : undefined;
}

async function installWithRustup() {
  if (!findProgram(['rustup'])) throw new Failure('it is not on PATH');
  report(`Installing Rust ${pinned.rust} with rustup`);
  const parts = ['--profile', 'minimal', '--target', WASM_TARGET, '--component', 'clippy,rustfmt'];
  await withLock(join(cacheRoot, 'rustup.lock'), () =>
    run('rustup', ['toolchain', 'install', pinned.rust, '--no-self-update', ...parts]),
  );
  const env = rustupEnv();
  if (!env) throw new Failure('it does not list the toolchain that it installed');
  return env;
}

async function installWithConda() {
  const packages = [`rust=${pinned.rust}`, `rust-std-${WASM_TARGET}=${pinned.rust}`];
  // Unless PATH gives it a later place, cargo looks in its home first, and finds another Rust's clippy.
  const env = { ...process.env, PATH: [process.env.PATH, join(cargoHome, 'bin')].join(delimiter) };
  return withOnPath(env, await fromCondaForge(CONDA_ENTRY, packages));
}

/**
 * An environment whose Rust builds for wasm32: the user's own, else rustup's, else conda-forge's.
 * @param {boolean} linters Whether clippy and rustfmt are needed too.
 * @returns {Promise<NodeJS.ProcessEnv>}
 */
export async function rustEnv(linters) {
  if (isSuitable(process.env, linters)) return process.env;
  const fromRustup = rustupEnv();
  if (fromRustup && isSuitable(fromRustup, linters)) return fromRustup;
  if (findCached(CONDA_ENTRY)) return installWithConda();
  return fromFirstSource(
    `Rust for ${WASM_TARGET}`,
    { rustup: installWithRustup, 'conda-forge': installWithConda },
    `Install rustup or micromamba, or put Rust ${oldestRust} or later with that target on PATH.`,
  );
}
