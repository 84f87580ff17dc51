// What a draft holds, and how changes to it merge.

/**
 * @typedef {{ key: string, name: string }} DraftFile
 * @typedef {{ text: string, files: DraftFile[], requireClock: boolean }} Box What the message box holds.
 * @typedef {Box & { sentAt: number, askedAt?: number, isQueued?: boolean }} Question A session's has `askedAt` once its turn begins.
 * @typedef {{ text: string, removed: number[] }} Edit `removed` has the places of attachments.
 *
 * @typedef {object} Redo
 * @property {import('./store.js').ModelSetup} choice
 * @property {string | undefined} question The id of the turn's question.
 * @property {string} replaced The id of the reply that was in view before.
 *
 * @typedef {object} Draft All that this browser knows of a chat and that is not in the chat.
 * @property {string} text
 * @property {DraftFile[]} files
 * @property {string} stamp Changes with the text and the files, so that two tabs can tell if they send the same.
 * @property {boolean} requireClock
 * @property {'service' | 'session'} kind The kind that the chat will have, until it exists.
 * @property {import('./store.js').Setup | null} setup The setup that the chat will have, until it exists.
 * @property {string | null} prompt A system prompt that was typed and not saved.
 * @property {Record<string, Edit>} edits The open edits, by the ids of their messages.
 * @property {Record<string, Question>} questions The messages that were sent and are not in the chat yet, by their stamps.
 * @property {Redo | null} redo The turn that was last regenerated with another model than the chat's.
 * @property {boolean} isInTurn Stays true if the tab closes before the turn ends.
 * @property {{ text: string, after: string | null } | null} problem Why the turn after that message failed.
 * @property {number | null} deletedAt When the chat was deleted, while that can be undone.
 *
 * @typedef {Partial<Omit<Draft, 'edits' | 'questions'>>
 *   & { edits?: Record<string, Edit | null>, questions?: Record<string, Question | null> }} DraftChanges
 * Edits and questions merge one by one, and null removes one.
 */

/** @type {Readonly<Draft>} */
export const EMPTY = {
  text: '',
  files: [],
  stamp: '',
  requireClock: false,
  kind: 'service',
  setup: null,
  prompt: null,
  edits: {},
  questions: {},
  redo: null,
  isInTurn: false,
  problem: null,
  deletedAt: null,
};

/**
 * @param {DraftChanges | undefined} first
 * @param {DraftChanges | undefined} then
 * @returns {DraftChanges}
 */
export const combined = (first, then) => ({
  ...first,
  ...then,
  edits: { ...first?.edits, ...then?.edits },
  questions: { ...first?.questions, ...then?.questions },
});

/**
 * @template Value
 * @param {Record<string, Value | null> | undefined} record
 */
const withoutNulls = (record = {}) =>
  /** @type {Record<string, Value>} */ (Object.fromEntries(Object.entries(record).filter(([, value]) => value)));

/**
 * @param {DraftChanges | undefined} draft
 * @param {DraftChanges} [changes]
 * @returns {Draft}
 */
export function changed(draft, changes) {
  const all = combined(draft, changes);
  return { ...EMPTY, ...all, edits: withoutNulls(all.edits), questions: withoutNulls(all.questions) };
}

/**
 * Version 0.2 stored at most one sent message, as `question`.
 * @param {DraftChanges & { question?: Question | null }} stored
 */
export const upgraded = ({ question, ...stored }) =>
  question === undefined ? stored : combined(stored, { questions: { earlier: question } });

/**
 * The changes that remove the edits or questions with these ids.
 * @param {string[]} ids
 */
export const removalOf = (ids) => Object.fromEntries(ids.map((id) => [id, null]));

/**
 * The changes that empty the draft.
 * @param {Draft} draft
 * @returns {DraftChanges}
 */
export const emptying = ({ edits, questions }) => ({
  ...EMPTY,
  edits: removalOf(Object.keys(edits)),
  questions: removalOf(Object.keys(questions)),
});

/** @param {Draft} draft */
export const filesOf = (draft) => [...Object.values(draft.questions).flatMap(({ files }) => files), ...draft.files];

/**
 * Everything that was typed for the chat and is not in it, as one text.
 * @param {Draft} draft
 */
export const typedIn = (draft) =>
  [...Object.values(draft.questions), ...Object.values(draft.edits), draft]
    .map(({ text }) => text)
    .filter((text) => text.trim())
    .join('\n\n');

/**
 * Whether the user would miss the draft.
 * @param {Draft} draft
 */
export const holdsWork = (draft) =>
  typedIn(draft) !== '' ||
  filesOf(draft).length > 0 ||
  Object.keys(draft.edits).length > 0 ||
  draft.prompt !== null ||
  Boolean(draft.setup?.systemPrompt);

/**
 * What a chat that is not stored yet goes by.
 * @param {Draft} draft
 */
export function titleOfDraft(draft) {
  const words = typedIn(draft) || filesOf(draft)[0]?.name || draft.prompt || draft.setup?.systemPrompt;
  return words?.trim().slice(0, 80) || 'Untitled';
}
