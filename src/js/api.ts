// What both entries export.

export { ChatEntity } from './core/entity.js';
export { ToolCallRouter, handleResponse, handleStreamedCalls, parseArguments } from './core/router.js';
export * from './core/service/api.js';
export { PersistentAIChatSession, type SessionOptions, createPersistentAIChatSession } from './core/session.js';
export { DBOPFS } from './core/storage.js';
export { openAICompatible } from './providers/transport.js';

export type * from './types/chat.js';
export type * from './types/chunks.js';
export type * from './types/entity.js';
export type * from './types/errors.js';
export type * from './types/messages.js';
export type * from './types/provider.js';
export type * from './types/router.js';
export type * from './types/events.js';
export type * from './types/send.js';
export type * from './types/session.js';
export type * from './types/snapshot.js';
export type * from './types/storage.js';
export type * from './types/tools.js';
export type * from './types/transport.js';
export type * from './types/window.js';
