// A new chat gets a title from its own model, after the first whole reply.

import { ChatService } from 'chatkeep';
import { catalogue } from '../catalogue.js';
import { isStored, library } from '../store.js';

const INSTRUCTION =
  'Write a title of two to six words for the conversation that you are given, in its language. Answer with the title alone.';
/** The model sees this many characters of the question, and as many of the reply. */
const SHOWN_CHARACTERS = 1000;
/** A longer answer is not a title, but the model going on with the conversation. */
const MAX_CHARACTERS = 80;
const PATIENCE_MS = 120_000;

/** @param {string} answer */
function titleIn(answer) {
  const [line = ''] = answer.trim().split('\n');
  const title = line.replace(/^[\s#*]*(?:title:)?[\s*"“«]*|[\s*"”».]+$/gi, '');
  return title.length <= MAX_CHARACTERS ? title : '';
}

/**
 * The model is asked only once. If that fails, the first question serves as the title.
 * @param {import('./chat.js').Chat} chat
 */
export async function writeTitle(chat) {
  const { name, messages, askedModel: model } = chat;
  const reply = messages.find(
    (message) => message.role === 'assistant' && message.content && !('interrupted' in message),
  );
  if (!chat.metadata.needsTitle || !reply || !model || model.isTiny || model !== chat.choice.model) return;
  const opening = [messages.find(({ role }) => role === 'user') ?? [], reply].flat();
  try {
    await chat.note({ needsTitle: null, titleFrom: opening.map(({ id }) => id) });
    const writer = await ChatService.create({ ai: model.ai, request: model.request, systemPrompt: INSTRUCTION });
    const text = opening.map(({ role, content }) => `${role}: ${content.slice(0, SHOWN_CHARACTERS)}`).join('\n\n');
    const { message } = await writer.send({ text, signal: AbortSignal.timeout(PATIENCE_MS) });
    const title = titleIn(message?.content ?? '');
    await catalogue.refresh();
    // Meanwhile the user may have renamed the chat, deleted it, or erased those messages.
    if (title && catalogue.find(name)?.metadata.titleFrom) await library.setTitle(name, title);
  } catch (error) {
    console.warn('The chat got no title from its model.', error);
  }
}

/**
 * A title that was written from a message may repeat its words, so it goes when that message is erased.
 * @param {import('./chat.js').Chat} chat
 */
export async function forgetErasedTitle({ name, metadata: { titleFrom = [] } }) {
  const areStored = await Promise.all(titleFrom.map((id) => isStored(name, id)));
  if (areStored.includes(false)) await rename(name, '');
}

/**
 * Sets a title that the model will not replace. A blank one goes back to the first question.
 * @param {string} name
 * @param {string} title
 */
export const rename = (name, title) => library.update(name, { title, metadata: { needsTitle: null, titleFrom: null } });
