/** The tool as the model sees it. Every tool has a `message`, which the transcript shows for the call. */
export const clockTool = /** @type {const} */ ({
  type: 'function',
  function: {
    name: 'get_time',
    description: 'Get the current time in a city.',
    parameters: {
      type: 'object',
      properties: {
        // The upper bounds keep a small model from running on inside a string.
        message: { type: 'string', minLength: 1, maxLength: 60, description: 'Tells the user what you are doing.' },
        city: { type: 'string', minLength: 1, maxLength: 30 },
        timeZone: {
          type: 'string',
          minLength: 1,
          maxLength: 40,
          description: "The city's IANA time zone, such as Asia/Shanghai for Beijing.",
        },
      },
      required: ['message', 'city', 'timeZone'],
    },
  },
});

/** @param {string | undefined} timeZone */
function timeIn(timeZone) {
  try {
    return timeZone && new Date().toLocaleTimeString('en-GB', { timeZone, timeStyle: 'short' });
  } catch {
    return undefined;
  }
}

/** The handlers for `ToolCallRouter`. */
export const toolHandlers = {
  /** @param {Record<string, unknown>} args */
  get_time({ city, timeZone }) {
    // A model may put the city's own zone on the wrong continent.
    const ending = `/${String(city).trim().replaceAll(' ', '_')}`.toLowerCase();
    const time =
      timeIn(String(timeZone)) ??
      timeIn(Intl.supportedValuesOf('timeZone').find((zone) => zone.toLowerCase().endsWith(ending)));
    if (!time) throw new Error(`${timeZone} is not a time zone. Give the IANA name of the one that ${city} is in.`);
    return `${time} in ${city}`;
  },
};

/**
 * The request options for a message that was sent with or without "Use the clock tool".
 * @param {boolean} requireClock
 * @param {{ hasTools: boolean } | undefined} model
 */
export const clockOptions = (requireClock, model) =>
  requireClock && model?.hasTools ? { tool_choice: 'required' } : {};
