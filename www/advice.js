/** What happened and what to do in this app, by an error's code or name. The library's own words are for programmers. */
const ADVICE = new Map([
  ['AI_CHAT_AUTHENTICATION', 'The server refused access. Enter a valid API key in the model settings.'],
  [
    'AI_CHAT_NETWORK',
    'The server could not be reached. Check that it is running and accepts this page, and its address in the model settings.',
  ],
  [
    'AI_CHAT_CONTEXT_OVERFLOW',
    'The message is too long for this model. Shorten it, or check the token limit in the model settings.',
  ],
  ['AI_CHAT_QUOTA_SPENT', 'The account has no credit left. Add some, or pick another server in the model settings.'],
  [
    'AI_CHAT_REQUEST_REJECTED',
    "The server refused the request. In the model settings, check the model's name and the request options, or turn tools off.",
  ],
  ['AI_CHAT_RATE_LIMITED', 'The server is limiting requests. Wait a moment, then retry.'],
  ['AI_CHAT_SERVER_ERROR', "The server failed. Retry, and if it fails again, look at the server's log."],
  ['AI_CHAT_STALLED', 'The server sent nothing for too long. Retry, or pick a faster model.'],
  ['AI_CHAT_STREAM_CUT', 'The connection broke in the middle of the reply.'],
  ['AI_CHAT_EMPTY_REPLY', 'The model gave an empty reply. Retry, or ask in other words.'],
  [
    'AI_CHAT_INVALID_RESPONSE',
    'The server did not answer as a chat API does. Check its address in the model settings, which often ends in /v1.',
  ],
  [
    'AI_CHAT_INVALID_TOOL_CALL',
    'The model made a tool call that cannot be used. Retry, or turn tools off in the model settings.',
  ],
  [
    'AI_CHAT_TOOL_MESSAGE_REQUIRED',
    'The model made a tool call that cannot be used. Retry, or turn tools off in the model settings.',
  ],
  ['AI_CHAT_PERSISTENCE_UNAVAILABLE', 'This browser does not let the page store data. Allow it, then reload.'],
  [
    'APP_DATA_STORAGE_UNAVAILABLE',
    'This browser does not let the page store data. Allow it, open the page by HTTPS or on localhost, then reload.',
  ],
  ['APP_DATA_LOCKED', 'That passphrase does not open it.'],
  ['QuotaExceededError', 'Storage is full. Export a backup, then delete some chats.'],
]);

const MAX_CHARACTERS = 240;

/** @param {string} text */
const shortened = (text) => (text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text);

/**
 * A proxy may answer with a whole web page.
 * @param {string} detail
 */
function serverWords(detail) {
  if (!/^\s*<(!doctype|html|head|body|\?xml)/i.test(detail)) return detail;
  return /<(?:title|h1)[^>]*>([^<]*)/i.exec(detail)?.[1] ?? '';
}

/** @param {unknown} error */
export const codeOf = (error) =>
  error instanceof Error ? ('code' in error && typeof error.code === 'string' ? error.code : error.name) : '';

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Error)) return String(error);
  const advice = ADVICE.get(codeOf(error));
  if (!advice) return shortened(error.message.replace(/^./, (first) => first.toUpperCase()));
  const said =
    'status' in error && 'detail' in error ? serverWords(String(error.detail)).replace(/\s+/g, ' ').trim() : '';
  return said ? `${advice}\nThe server said: ${shortened(said)}` : advice;
}
