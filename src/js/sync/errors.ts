import type { ChatkeepError, ErrorCode } from '../types/errors.js';

export const syncError = (
  code: Extract<ErrorCode, `SYNC_${string}`>,
  message: string,
  cause?: unknown,
): ChatkeepError => Object.assign(new Error(message, cause === undefined ? {} : { cause }), { code });

export const stopped = (): ChatkeepError => syncError('SYNC_STOPPED', 'sync has been stopped; call startSync again');

/** Gives an error of the browser's or of the app's own a code, unless it has one of ours. */
export function coded(error: unknown, code: 'SYNC_REMOTE_FAILED' | 'SYNC_STORAGE_FAILED'): ChatkeepError {
  const { code: own, message } = (error ?? {}) as Partial<ChatkeepError>;
  if (error instanceof Error && /^(SYNC|APP_DATA|AI_CHAT)_/.test(String(own))) return error as ChatkeepError;
  const what = code === 'SYNC_REMOTE_FAILED' ? 'the remote failed' : "this device's storage failed, and may be full";
  return syncError(code, `${what}: ${message ?? String(error)}`, error);
}
