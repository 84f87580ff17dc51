import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf, run } from '../command.js';
import { findProgram } from '../find-program.js';
import { cached } from '../setup/cache.js';
import { fromCondaForge } from '../setup/conda.js';
import { fromFirstSource } from '../setup/sources.js';
import { isAtLeast, pinned, versionOf } from '../setup/versions.js';

/** The path of llama.cpp's server. */
export async function llamaServer() {
  const present = findProgram(['llama-server']);
  if (present && isAtLeast(versionOf(present), pinned.llamaCpp)) return present;
  const programs = await fromFirstSource(
    'llama.cpp',
    { 'conda-forge': () => fromCondaForge(`llama.cpp-${pinned.llamaCpp}`, [`llama.cpp=${pinned.llamaCpp}=cpu*`]) },
    `Install micromamba, or put llama-server (build ${pinned.llamaCpp} or later) on PATH.`,
  );
  return join(programs, 'llama-server');
}

async function python() {
  // Debian ships what `venv` needs as a separate package.
  const makesEnvironments = outputOf('python3', ['-c', 'import ensurepip, venv']) !== undefined;
  if (makesEnvironments && isAtLeast(versionOf('python3'), pinned.python)) return 'python3';
  const programs = await fromFirstSource(
    'Python',
    { 'conda-forge': () => fromCondaForge(`python-${pinned.python}`, [`python=${pinned.python}`]) },
    `Install micromamba, or Python ${pinned.python} or later with its venv module.`,
  );
  return join(programs, 'python3');
}

/** The path of the model, which is downloaded and converted on first use. */
export async function modelFile() {
  const file = 'model.gguf';
  const entry = await cached('smollm2-135m-instruct-q8', async (directory) => {
    const converter = join(directory, 'converter');
    const itsPython = join(converter, 'bin', 'python');
    await run(await python(), ['-m', 'venv', converter]);
    await run(itsPython, ['-m', 'pip', 'install', '--quiet', '-r', join(import.meta.dirname, 'requirements.txt')]);
    await run(itsPython, ['-B', join(import.meta.dirname, 'to_gguf.py'), join(directory, file)]);
    rmSync(converter, { recursive: true });
  });
  return join(entry, file);
}
