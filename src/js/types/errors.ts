export type ErrorCode =
  | `AI_CHAT_${
      | 'ABORTED'
      | 'AMBIGUOUS_PROVIDER'
      | 'ATTACHMENT_MISSING'
      | 'AUTHENTICATION'
      | 'BUSY'
      | 'CONTEXT_OVERFLOW'
      | 'DISPOSED'
      | 'EMPTY_REPLY'
      | 'INCOHERENT_PERSISTENCE'
      | 'INVALID_OPENING_RESPONSE'
      | 'INVALID_OUTPUT'
      | 'INVALID_RESPONSE'
      | 'INVALID_TOOL_CALL'
      | 'INVALID_TOOL_MESSAGE'
      | 'LIMIT_EXCEEDED'
      | 'MEMORY_TIMEOUT'
      | 'NETWORK'
      | 'NOT_LOADED'
      | 'OPENING_EXISTS'
      | 'PERSISTENCE_UNAVAILABLE'
      | 'QUOTA_SPENT'
      | 'RATE_LIMITED'
      | 'REDIRECTED'
      | 'REQUEST_REJECTED'
      | 'RESEND_LIMIT'
      | 'SERVER_ERROR'
      | 'STALLED'
      | 'STREAM_CUT'
      | 'STREAM_TOOL_CALL_MISMATCH'
      | 'TOOL_MESSAGE_REQUIRED'
      | 'TOOL_RESULT_REQUIRED'
      | 'TRANSACTION_SETTLED'
      | 'UNAVAILABLE'
      | 'WRONG_FORMAT'}`
  | 'AI_TOOL_MESSAGE_REQUIRED'
  | `APP_DATA_${'DAMAGED' | 'ERASED' | 'IN_USE' | 'LOCKED' | 'SCOPE_INVALID' | 'SCOPE_MISMATCH' | 'STORAGE_UNAVAILABLE'}`
  | `SYNC_${'CONFLICT' | 'CORS' | 'DAMAGED' | 'DENIED' | 'FULL' | 'NEWER_VERSION' | 'OTHER_REMOTE' | 'REMOTE_FAILED' | 'STOPPED' | 'STORAGE_FAILED' | 'UNREACHABLE' | 'UNSUPPORTED'}`;

/** An error of ours that has a code. Errors from the app's own functions pass through unchanged. */
export interface ChatkeepError extends Error {
  code: ErrorCode;
}

/** An error as a snapshot has it. It has a `code` if it is one of ours, and otherwise is what the app's own function threw. */
export interface SnapshotError extends Error {
  code?: ErrorCode;
  /** The HTTP status, if a server refused the request. */
  status?: number;
}
