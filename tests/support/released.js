// What released builds have stored, and what must hold once this one has gone on with it.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { projectPath } from './site.js';

/** The recordings on these back ends, as `{ file, backend, isSealed, text, seen }`. */
export function recordings(...backends) {
  const files = readdirSync(projectPath('tests/fixtures/released')).filter((name) => name.startsWith('origin-'));
  return files.flatMap((file) => {
    const [backend, text] = [
      backends.find((name) => file.includes(name)),
      readFileSync(projectPath(`tests/fixtures/released/${file}`), 'utf8'),
    ];
    return backend ? { file, backend, isSealed: file.includes('sealed'), text, seen: JSON.parse(text).seen } : [];
  });
}

/** Takes what `goOn` gave. */
export function assertWentOn({ after, elsewhere = after }, seen) {
  assert.deepEqual(after.messages.slice(0, seen.messages.length), seen.messages);
  assert.deepEqual([after.messages.at(-2).content, after.messages.at(-1).role], ['And now?', 'assistant']);
  assert.deepEqual(
    [after.attachments, after.damage, after.transcript.slice(0, -2)],
    [seen.attachments, [], seen.transcript],
  );
  assert.deepEqual([after.chats.length, elsewhere], [seen.chats.length, after]);
}

export function assertOpenedWhole(outcome, seen) {
  const forks = seen.messages.filter(({ branches }) => branches.length > 1);
  assert.deepEqual([forks.length, seen.approvals.length, typeof seen.note], [2, 1, 'string']);
  assert.deepEqual([outcome.before, outcome.runs], [seen, [{ euros: 12 }]]);
  assertWentOn(outcome, seen);
}
