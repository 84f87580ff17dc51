const BAD_ADDRESS =
  'There is no chat API at that address. Check the Base URL in the model settings, which usually ends in /v1.';
const BAD_CALL = 'The model made a tool call that cannot be used. Retry, or turn tools off in the model settings.';

/** What to do when a model's server has refused a request. The server's own words are shown after these. */
const REFUSALS = new Map([
  ['AI_CHAT_AUTHENTICATION', 'The server refused access. Enter a valid API key in the model settings.'],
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
]);

/** What happened and what to do in this app, by an error's code or name. The library's own words are for programmers. */
const ADVICE = new Map([
  ...REFUSALS,
  [
    'AI_CHAT_NETWORK',
    'The server could not be reached. Check that it is running and accepts this page, and its address in the model settings.',
  ],
  [
    'AI_CHAT_REDIRECTED',
    'The server wants to pass the request on to another address, so your key and your chat were not sent there. If you trust that address, enter it in the model settings.',
  ],
  ['AI_CHAT_STALLED', 'The server sent nothing for too long. Retry, or pick a faster model.'],
  ['AI_CHAT_STREAM_CUT', 'The connection broke in the middle of the reply. Retry, or continue the reply.'],
  ['AI_CHAT_EMPTY_REPLY', 'The model gave an empty reply. Retry, or ask in other words.'],
  ['AI_CHAT_INVALID_RESPONSE', BAD_ADDRESS],
  ['AI_CHAT_INVALID_TOOL_CALL', BAD_CALL],
  ['AI_CHAT_TOOL_MESSAGE_REQUIRED', BAD_CALL],
  ['AI_CHAT_BUSY', 'A reply is under way in this chat. Wait for its end, or stop it.'],
  ['AI_CHAT_PERSISTENCE_UNAVAILABLE', 'This browser does not let the page store data. Allow it, then reload.'],
  ['APP_DATA_STORAGE_UNAVAILABLE', 'This browser does not let the page store data. Allow it, then reload.'],
  ['APP_DATA_LOCKED', 'That passphrase does not open it. Check it, and try again.'],
  ['QuotaExceededError', 'Storage is full. Export a backup, then delete some chats.'],
  ['SYNC_UNREACHABLE', "The bucket's server cannot be reached. Check its address and your connection."],
  ['SYNC_CORS', `The bucket does not accept this page. Add ${location.origin} to its CORS rule.`],
  ['SYNC_DENIED', 'The bucket refused the access key. Check both keys, the region, and that they may use this folder.'],
  ['SYNC_FULL', 'The bucket is full. Raise its quota, or delete some chats.'],
  [
    'SYNC_DAMAGED',
    'A part of it is missing from the bucket. Let a device that has it sync. If there is none, delete the chat.',
  ],
  ['SYNC_NEWER_VERSION', 'Another device has a newer version of this app. Reload the page to get it.'],
  ['SYNC_UNSUPPORTED', 'This server would let your devices overwrite each other. Use one that has conditional writes.'],
  [
    'SYNC_CONFLICT',
    'Another device has a different kind of chat under its name. Fork it, and delete the original here.',
  ],
  [
    'SYNC_OTHER_REMOTE',
    'Your chats have synced with another bucket or folder, or this one was emptied. Nothing has been sent. Correct the settings, or send your chats here.',
  ],
]);

const MAX_CHARACTERS = 300;
const MINUTE_MS = 60_000;

/** @param {string} text */
const shortened = (text) => (text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}…` : text);

/**
 * A proxy may answer with a whole web page, of which only the title is worth showing.
 * @param {string} detail
 */
function serverWords(detail) {
  const isPage = /^\s*<(!doctype|html|head|body|\?xml)/i.test(detail);
  return (isPage ? (/<(?:title|h1)[^>]*>([^<]*)/i.exec(detail)?.[1] ?? '') : detail).replace(/\s+/g, ' ').trim();
}

/** @param {unknown} error */
export const codeOf = (error) =>
  error instanceof Error ? ('code' in error && typeof error.code === 'string' ? error.code : error.name) : '';

/** @param {Partial<import('chatkeep').TransportError>} error */
function explainRefusal(error) {
  const { status, detail = '', retryAfter = 0 } = error;
  const said = status === undefined ? '' : serverWords(detail);
  let advice = REFUSALS.get(codeOf(error));
  // Servers answer 404 both for an unknown model and for an unknown path, but they name the model.
  if ((status === 404 || status === 405) && !/model/i.test(said)) advice = BAD_ADDRESS;
  if (retryAfter > MINUTE_MS)
    advice = `The server asks you to wait ${Math.ceil(retryAfter / MINUTE_MS)} minutes. Retry then, or pick another server in the model settings.`;
  return said ? `${advice}\nThe server said: ${shortened(said)}` : String(advice);
}

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Error)) return String(error);
  if (REFUSALS.has(codeOf(error))) return explainRefusal(error);
  return ADVICE.get(codeOf(error)) ?? shortened(error.message.replace(/^./, (first) => first.toUpperCase()));
}
