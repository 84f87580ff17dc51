import { run } from '../command.js';
import { Failure } from '../report.js';
import { toolchainEnv } from '../setup/toolchain.js';

/** @param {string[]} commandLine */
export async function main([program, ...args]) {
  if (!program) throw new Failure('Usage: node scripts/with-toolchain.js <program> [arguments]');
  await run(program, args, { cwd: process.cwd(), env: await toolchainEnv({ linters: true }), stdio: 'inherit' });
}
