import { ChatLibrary } from 'chatkeep/library';
import { lock } from './lock.js';

/**
 * @typedef {object} Setup What a chat has chosen for itself.
 * @property {string | null} [endpoint] An endpoint's id.
 * @property {string | null} [model]
 * @property {string | null} [systemPrompt]
 *
 * @typedef {Pick<import('chatkeep').SnapshotMessage, 'model' | 'finishReason' | 'usage' | 'omitted'>} ReplyDetails
 * @typedef {Setup & { pinned?: boolean, replies?: Record<string, ReplyDetails> }} ChatMetadata
 * A session's rows hold only text, so `replies` has the details of its latest ones, by their time.
 */

if (!lock.storage) throw new Error('The store is not open yet.');
export const { storage } = lock;
/** @type {ChatLibrary<ChatMetadata>} */
export const library = new ChatLibrary(storage);
