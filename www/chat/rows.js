/**
 * @typedef {object} Call
 * @property {string} name
 * @property {unknown} [args]
 * @property {string} [result]
 * @property {string} state `open` if it has no result yet.
 *
 * @typedef {object} Row What is shown as one: a reply comes with its reasoning, and a call with its result.
 * @property {string} id Of its first message, which is where it may have alternatives.
 * @property {string[]} ids
 * @property {string} role
 * @property {string} content
 * @property {string} reasoning
 * @property {Call[]} calls
 * @property {import('chatkeep').Attachment[]} attachments
 * @property {boolean} interrupted
 */

/** @param {string} text */
function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

/** @param {readonly import('./pages.js').Message[]} messages */
export function rowsOf(messages) {
  /** @type {Row[]} */
  const rows = [];
  /** @type {Map<string | undefined, Call>} */
  let calls = new Map();
  for (const message of messages) {
    const { id, role, content } = message;
    /** @type {Row} */
    const row = { id, ids: [id], role, content, reasoning: '', calls: [], attachments: [], interrupted: false };
    const previous = rows.at(-1);
    if (!('origin' in message)) {
      const call = { name: message.name ?? 'Tool', result: content, state: message.status ?? 'done' };
      rows.push(role === 'tool' ? { ...row, content: '', calls: [call] } : row);
    } else if (role === 'tool') {
      const call = calls.get(message.tool_call_id);
      const answer = { result: call?.result ? `${call.result}\n${content}` : content, state: message.outcome ?? 'done' };
      if (call) {
        Object.assign(call, answer);
        previous?.ids.push(id);
      } else {
        rows.push({ ...row, content: '', calls: [{ name: 'Tool', ...answer }] });
      }
    } else if (role === 'reasoning') {
      rows.push({ ...row, content: '', reasoning: content });
    } else {
      calls = new Map(message.tool_calls?.map(({ id, function: call }) => [id, { name: call.name, args: parsed(call.arguments), state: 'open' }]));
      row.calls = [...calls.values()];
      row.reasoning = message.reasoning ?? '';
      row.attachments = message.attachments ?? [];
      row.interrupted = Boolean(message.interrupted);
      if (role === 'assistant' && previous?.role === 'reasoning') {
        rows[rows.length - 1] = { ...row, id: previous.id, ids: [previous.id, id], reasoning: previous.reasoning };
      } else {
        rows.push(row);
      }
    }
  }
  return rows;
}
