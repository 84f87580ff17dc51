/** The tool as the model sees it. Every tool has a `message`, which the transcript shows for the call. */
export const clockTool = /** @type {const} */ ({
  type: 'function',
  function: {
    name: 'get_time',
    description: 'Get the current time in a large city.',
    parameters: {
      type: 'object',
      properties: {
        // The upper bounds keep a small model from running on inside a string.
        message: { type: 'string', minLength: 1, maxLength: 60, description: 'Tells the user what you are doing.' },
        city: { type: 'string', minLength: 1, maxLength: 30 },
      },
      required: ['message', 'city'],
    },
  },
});

/** The handlers for `ToolCallRouter`. */
export const toolHandlers = {
  /** @param {Record<string, unknown>} args */
  get_time({ city }) {
    const ending = `/${String(city).trim().replaceAll(' ', '_')}`.toLowerCase();
    const timeZone = Intl.supportedValuesOf('timeZone').find((zone) => zone.toLowerCase().endsWith(ending));
    if (!timeZone) throw new Error(`No time zone is named after ${city}.`);
    return `${new Date().toLocaleTimeString('en-GB', { timeZone, timeStyle: 'short' })} in ${city}`;
  },
};
