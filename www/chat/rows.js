/**
 * @typedef {object} Call
 * @property {string} [id]
 * @property {string} name
 * @property {unknown} [args]
 * @property {string} [result]
 * @property {unknown} [data] The JSON value of its result.
 * @property {import('chatkeep').Attachment[]} [attachments] Of its result.
 * @property {string} state `open` if it has no result yet, and `moved` if a later row shows it.
 *
 * @typedef {object} Row What is shown as one: a reply comes with its reasoning, and a call with its result.
 * @property {string} id Of its main message. It stays the same when an earlier page brings the reasoning.
 * @property {string[]} ids Those of all its messages.
 * @property {string[]} [versions] One of `ids` and its alternatives, if there are any.
 * @property {'user' | 'assistant' | 'notice'} role
 * @property {string} content
 * @property {string} reasoning
 * @property {Call[]} calls
 * @property {import('chatkeep').Attachment[]} attachments
 * @property {import('../store.js').ReplyDetails & Pick<import('chatkeep').SnapshotMessage, 'sources' | 'interrupted'>} details
 */

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/**
 * @param {string} id
 * @param {Partial<Row>} fields
 * @returns {Row}
 */
export const newRow = (id, fields) => ({
  id,
  ids: [id],
  role: 'assistant',
  content: '',
  reasoning: '',
  calls: [],
  attachments: [],
  details: {},
  ...fields,
});

/**
 * A session stores a call as one row, and its result as a later one.
 * @param {Row[]} rows
 * @param {import('chatkeep').TranscriptRow & { id: string }} message
 * @param {Record<string, import('../store.js').ReplyDetails>} replies
 */
function addSessionRow(rows, { id, role, content, name = 'Tool', status = 'done', timestamp }, replies) {
  if (role !== 'tool')
    return rows.push(
      newRow(id, { role, content, details: (role === 'assistant' && replies[String(timestamp)]) || {} }),
    );
  if (status === 'requested')
    return rows.push(newRow(id, { calls: [{ name, args: { message: content }, state: 'open' }] }));
  const round = rows.slice(rows.findLastIndex(({ calls }) => calls.length === 0) + 1);
  const asked = round.find(({ calls: [call] }) => call?.state === 'open' && call.name === name);
  const answer = { name, result: content, state: status };
  if (!asked) return rows.push(newRow(id, { calls: [answer] }));
  asked.calls = [{ ...asked.calls[0], ...answer }];
  return asked.ids.push(id);
}

/**
 * @param {readonly import('./snapshot.js').Message[]} messages
 * @param {Record<string, import('../store.js').ReplyDetails>} replies
 */
export function rowsOf(messages, replies = {}) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Row | undefined} The last row, if it is only reasoning so far. */
  let thought;
  /** @type {Row | undefined} The last reply, whose calls the results answer. */
  let caller;
  for (const message of messages) {
    if (!('origin' in message)) {
      addSessionRow(rows, message, replies);
      continue;
    }
    const { id, role, content, origin, attachments = [], versions } = message;
    const previous = rows.at(-1);
    if (role === 'tool') {
      const call = caller?.calls.find((made) => made.id === message.tool_call_id);
      const answer = {
        result: call?.result ? `${call.result}\n${content}` : content,
        data: message.data,
        attachments,
        state: message.outcome ?? 'done',
      };
      const name = message.name ?? call?.name ?? 'Tool';
      // Two devices may have settled a call in different ways, and each result then needs a row to switch from.
      if (!call || versions) rows.push(newRow(id, { versions, calls: [{ ...call, name, ...answer }] }));
      else caller?.ids.push(id);
      if (call) Object.assign(call, versions ? { state: 'moved' } : answer);
    } else if (role === 'reasoning') {
      rows.push((thought = newRow(id, { reasoning: content, versions })));
    } else if (role === 'assistant') {
      const calls =
        message.tool_calls?.map(({ id, function: call }) => ({
          id,
          name: call.name,
          args: parsed(call.arguments),
          state: 'open',
        })) ?? [];
      const own = previous && previous === thought ? rows.pop() : undefined;
      const reasoning = own?.reasoning ?? message.reasoning ?? '';
      const ids = [...(own?.ids ?? []), id];
      caller = newRow(id, {
        ids,
        versions: own?.versions ?? versions,
        content,
        reasoning,
        calls,
        attachments,
        details: message,
      });
      rows.push(caller);
    } else {
      rows.push(
        newRow(id, { role: role === 'user' && origin === 'user' ? 'user' : 'notice', content, attachments, versions }),
      );
    }
  }
  return rows;
}
