// Each of these is one call out of wasm, where building the object from there would be dozens.

/**
 * A copy of `array` with the items of `pieces` in place of those from `start` on.
 * @param {unknown[]} array
 * @param {number} start
 * @param {unknown[][]} pieces
 */
export function spliced(array, start, pieces) {
  return (start < array.length ? array.slice(0, start) : array).concat(...pieces);
}

/**
 * @param {object} snapshot
 * @param {object | null} draft
 */
export function withDraft(snapshot, draft) {
  return { ...snapshot, draft };
}

/**
 * Engines join strings without copying them.
 * @param {{ content: string, reasoning: string } | undefined} draft
 * @param {string} content What is new, as is `reasoning`.
 * @param {string} reasoning
 * @param {unknown[]} toolCalls
 * @param {unknown} output
 */
export function grown(draft, content, reasoning, toolCalls, output) {
  const next = {
    content: (draft?.content ?? '') + content,
    reasoning: (draft?.reasoning ?? '') + reasoning,
    toolCalls,
  };
  return output === undefined ? next : { ...next, output };
}
