// The wasm memory that importing a 500 MB export takes.
import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { inProject } from '../../scripts/paths.js';
import { watchMemories } from '../support/wasm-memory.js';
import { writeExport } from './export-file.js';

async function sendWatchedWorker(request, response) {
  const source = await readFile(inProject('dist', basename(request.url)), 'utf8');
  response.writeHead(200, { 'Content-Type': 'text/javascript' }).end(`(${watchMemories})();${source}`);
}

export const routes = { '/dist/worker.js': sendWatchedWorker };

async function importChosenFile() {
  const [{ DBOPFS }, { ChatLibrary }] = await Promise.all([import('chatkeep'), import('chatkeep/library')]);
  const library = new ChatLibrary(new DBOPFS({ applicationId: 'bench' }));
  const start = performance.now();
  const { imported, skipped } = await library.import(document.querySelector('input').files[0]);
  const seconds = Math.round((performance.now() - start) / 1000);
  const { messages } = await library.read(imported.at(-1), { last: 1 });
  return { seconds, imported: imported.length, skipped, lastId: messages[0].id };
}

export async function measure(page) {
  const folder = await mkdtemp(join(tmpdir(), 'chatkeep-bench-'));
  try {
    const path = join(folder, 'conversations.json');
    const file = await writeExport(path, 500e6);
    await page.evaluate(() => (document.body.innerHTML = '<input type="file">'));
    await page.setInputFiles('input', path);
    const { seconds, imported, skipped, lastId } = await page.evaluate(importChosenFile);
    assert.deepEqual([imported, skipped], [file.conversations, []]);
    assert.ok(lastId.startsWith(`c${file.conversations - 1}-`));

    const wasmBytes = {};
    for (const thread of [page, ...page.workers()]) {
      wasmBytes[thread === page ? 'page' : basename(thread.url())] = await thread.evaluate(() =>
        globalThis.wasmBytes(),
      );
    }
    const sizes = Object.values(wasmBytes);
    assert.equal(sizes.filter(Boolean).length, 2, 'the page and the worker are measured');
    return { file, seconds, wasmBytes, totalWasmBytes: sizes.reduce((sum, size) => sum + size) };
  } finally {
    await rm(folder, { recursive: true });
  }
}
