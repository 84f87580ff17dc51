/** What to do in this app, by an error's code or name. */
const ADVICE = new Map([
  ['AI_CHAT_AUTHENTICATION', 'Enter a valid API key in the model settings. It is never stored, so a reload forgets it.'],
  ['AI_CHAT_NETWORK', 'Check that the server is running, and its address in the model settings.'],
  ['AI_CHAT_CONTEXT_OVERFLOW', 'Shorten the message, or lower the token limit in the model settings.'],
  ['AI_CHAT_QUOTA_SPENT', 'Add credit to the account, or pick another server in the model settings.'],
  ['AI_CHAT_REQUEST_REJECTED', 'Check the name of the model in the model settings, and that it takes tools and images.'],
  ['AI_CHAT_RATE_LIMITED', 'Wait a moment, then retry.'],
  ['AI_CHAT_SERVER_ERROR', 'Retry. If it fails again, look at the log of the server.'],
  ['AI_CHAT_STALLED', 'Retry, or pick a faster model.'],
  ['AI_CHAT_STREAM_CUT', 'Retry to get a whole reply.'],
  ['AI_CHAT_INVALID_TOOL_CALL', 'Retry, or pick a model that is better with tools.'],
  ['APP_DATA_STORAGE_UNAVAILABLE', 'Allow this site to store data, then reload.'],
  ['AI_CHAT_PERSISTENCE_UNAVAILABLE', 'Allow this site to store data, then reload.'],
  ['QuotaExceededError', 'Storage is full. Export a backup, then delete some chats.'],
]);

/** @param {unknown} error */
export function explain(error) {
  if (!(error instanceof Error)) return String(error);
  const advice = ADVICE.get('code' in error && typeof error.code === 'string' ? error.code : error.name);
  return advice ? `${error.message}\n${advice}` : error.message;
}
