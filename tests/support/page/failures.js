import { assert } from 'chai';

const CHAT_CODES = {
  ABORTED: Error,
  AMBIGUOUS_PROVIDER: TypeError,
  AUTHENTICATION: Error,
  BUSY: Error,
  CONTEXT_OVERFLOW: Error,
  INCOHERENT_PERSISTENCE: TypeError,
  INVALID_OPENING_RESPONSE: TypeError,
  INVALID_RESPONSE: TypeError,
  INVALID_TOOL_CALL: TypeError,
  INVALID_TOOL_MESSAGE: TypeError,
  LIMIT_EXCEEDED: RangeError,
  MEMORY_TIMEOUT: Error,
  NETWORK: Error,
  OPENING_EXISTS: Error,
  PERSISTENCE_UNAVAILABLE: Error,
  RATE_LIMITED: Error,
  STALLED: Error,
  STREAM_CUT: Error,
  STREAM_TOOL_CALL_MISMATCH: TypeError,
  TOOL_MESSAGE_REQUIRED: TypeError,
  TOOL_RESULT_REQUIRED: TypeError,
  TRANSACTION_SETTLED: Error,
  UNAVAILABLE: Error,
  WRONG_FORMAT: Error,
};

/**
 * `expected` is a code (without `AI_CHAT_`), which also fixes the class; a class, for an uncoded
 * error of exactly that class; or the very error that must pass through.
 */
export function assertFailure(error, expected) {
  const seen = `failed with ${String(error)}`;
  if (typeof expected === 'object') {
    assert.strictEqual(error, expected, seen);
    return;
  }
  const [type, code] = classAndCode(expected);
  assert.strictEqual(error.code, code, seen);
  assert.strictEqual(error.constructor, type, seen);
  assert.strictEqual(error.name, expected === 'ABORTED' ? 'AbortError' : type.name, seen);
  assert.isNotEmpty(error.message);
}

function classAndCode(expected) {
  if (typeof expected === 'function') return [expected, undefined];
  if (expected in CHAT_CODES) return [CHAT_CODES[expected], `AI_CHAT_${expected}`];
  return [Error, expected];
}

/** Resolves the reason for which `promise` rejects. */
export function rejection(promise) {
  return promise.then(
    () => assert.fail('expected a rejection'),
    (error) => error,
  );
}

export async function rejects(promise, expected) {
  const error = await rejection(promise);
  assertFailure(error, expected);
  return error;
}

export function throws(action, expected) {
  try {
    action();
  } catch (error) {
    assertFailure(error, expected);
    return error;
  }
  return assert.fail('expected a synchronous throw');
}
