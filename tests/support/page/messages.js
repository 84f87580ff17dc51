// Builders for the values that cross a session's boundary.

export const system = (content) => ({ role: 'system', content });
export const user = (content) => ({ role: 'user', content });
export const assistant = (content, fields) => ({ role: 'assistant', content, ...fields });

/** A valid call to the tool `tide`. */
export const call = (id, message) => ({
  id,
  type: 'function',
  function: { name: 'tide', arguments: JSON.stringify({ message }) },
});

/** The stored row that stands for a call to `tide`. */
export const requested = (content) => ({ role: 'tool', content, name: 'tide', status: 'requested' });

export const toolResult = (id, fields) => ({
  role: 'tool',
  tool_call_id: id,
  content: `raw result of ${id}`,
  ...fields,
});

/** A valid entry for `request.tools`. */
export const tideTool = () => ({
  type: 'function',
  function: {
    name: 'tide',
    parameters: {
      type: 'object',
      properties: { message: { type: 'string', minLength: 1 } },
      required: ['message'],
    },
  },
});

// Inputs of send, stream and open.
export const say = (content, fields) => ({ message: { content, ...fields } });
export const answer = (...messages) => ({ messages });

// Replies of a provider.
export const reply = (content, fields) => ({ message: assistant(content, fields) });
export const calling = (...calls) => reply('', { tool_calls: calls });
export const completion = (message, fields) => ({ choices: [{ message }], ...fields });

export const jsonl = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

export const contents = (rows) => rows.map((row) => row.content);

export const untimed = (rows) =>
  rows.map((row) => Object.fromEntries(Object.entries(row).filter(([key]) => key !== 'timestamp')));
