import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';

/** Asserts that `read` comes to give `expected`. */
export async function eventually(read, expected) {
  const deadline = Date.now() + 30_000;
  let actual = await read();
  while (Date.now() < deadline && !isDeepStrictEqual(actual, expected)) actual = await sleep(50).then(read);
  assert.deepEqual(actual, expected);
}
