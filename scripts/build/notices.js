import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { outputOf } from '../command.js';
import { inProject } from '../paths.js';
import { Failure } from '../report.js';
import { WASM_TARGET } from '../setup/rust.js';
import { toolchainEnv } from '../setup/toolchain.js';

/** @typedef {{ name: string, version: string, license: string, manifest_path: string }} Crate */

/**
 * @param {string} manifest
 * @returns {Promise<Crate[]>} The other people's crates that its wasm is built from.
 */
async function linkedCrates(manifest) {
  const env = await toolchainEnv();
  /** @param {string[]} args */
  function cargo(...args) {
    const output = outputOf('cargo', [...args, '--locked', '--manifest-path', inProject(manifest)], env);
    if (!output) throw new Failure(`\`cargo ${args[0]}\` could not list the crates.`);
    return output;
  }
  const tree = cargo('tree', '--target', WASM_TARGET, '--edges', 'normal,no-proc-macro', '--prefix', 'none')
    .split('\n')
    .slice(1);
  /** @type {{ packages: Crate[] }} */
  const { packages } = JSON.parse(cargo('metadata', '--format-version', '1', '--filter-platform', WASM_TARGET));
  return packages.filter(({ name, version }) => tree.some((line) => `${line} `.startsWith(`${name} v${version} `)));
}

/**
 * Of a choice of licences, MIT.
 * @param {Crate} crate
 */
function licenceOf({ license, manifest_path: manifest }) {
  const all = readdirSync(dirname(manifest), { recursive: true, encoding: 'utf8' });
  const files = all.filter((name) => /^licen[cs]e/i.test(name) && statSync(join(dirname(manifest), name)).isFile());
  const file = files.find((name) => /mit/i.test(name)) ?? files[0];
  return file ? readFileSync(join(dirname(manifest), file), 'utf8').trim() : `${license}, as its manifest says.`;
}

/** @param {string} directory */
export async function writeNotices(directory) {
  /** @type {Map<string, string[]>} */
  const namesByLicence = new Map();
  const linked = [...(await linkedCrates('Cargo.toml')), ...(await linkedCrates('src/packer/Cargo.toml'))];
  for (const crate of new Map(linked.map((crate) => [crate.name, crate])).values()) {
    const licence = licenceOf(crate);
    namesByLicence.set(licence, [...(namesByLicence.get(licence) ?? []), crate.name]);
  }
  const crates = [...namesByLicence].map(
    ([licence, names]) => `The wasm includes ${names.join(', ')}, under this licence.\n\n${licence}\n`,
  );
  const scripts = readFileSync(inProject('scripts/build/notices.txt'), 'utf8');
  writeFileSync(join(directory, 'THIRD-PARTY-NOTICES.txt'), [scripts, ...crates].join('\n\n'));
}
