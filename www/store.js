import { ChatLibrary } from 'chatkeep/library';
import { lock } from './lock.js';

/**
 * @typedef {object} ModelSetup A choice of model. Of the endpoint it uses only the address and the secrets.
 * @property {string | null} [endpoint] An endpoint's id. A chat that has none follows this device's default.
 * @property {string | null} [model]
 * @property {boolean | null} [tools]
 * @property {number | null} [maxTokens]
 * @property {Record<string, unknown> | null} [request]
 *
 * @typedef {ModelSetup & { systemPrompt?: string | null, recall?: string | null }} Setup What a chat has chosen for
 * itself. `recall` is the host to which passages of other chats may be sent.
 *
 * @typedef {Pick<import('chatkeep').SnapshotMessage, 'model' | 'finishReason' | 'usage' | 'omitted'>} ReplyDetails
 *
 * @typedef {object} Notes What the app has noted about a chat.
 * @property {boolean} [pinned]
 * @property {boolean} [needsTitle] The model has yet to be asked for one.
 * @property {string[]} [titleFrom] The ids of the messages from which the model wrote the title.
 * @property {Record<string, ReplyDetails>} [replies] The details of a session's latest replies, by their time. Its rows hold only text.
 *
 * @typedef {Setup & Notes} ChatMetadata
 */

if (!lock.storage) throw new Error('The store is not open yet.');
export const { storage } = lock;
/** @type {ChatLibrary<ChatMetadata>} */
export const library = new ChatLibrary(storage);

/**
 * Gives undefined for the error about a chat that is not there, and throws any other.
 * @param {unknown} error
 */
export function unlessMissing(error) {
  if (!(error instanceof Error && error.name === 'NotFoundError')) throw error;
  return undefined;
}

/**
 * Whether any branch of the chat has the message. A read through an unknown id rejects.
 * @param {string} name
 * @param {string} id
 */
export const isStored = (name, id) =>
  library.read(name, { through: id, last: 1 }).then(
    () => true,
    () => false,
  );
