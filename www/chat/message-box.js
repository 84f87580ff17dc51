import { checkAttachment } from 'chatkeep';
import { explain } from '../advice.js';
import { removalOf } from '../draft.js';
import { drafts } from '../drafts.js';
import { notices } from '../notices.js';
import { outbox } from '../outbox.js';
import { shrunk } from './photos.js';

/**
 * @typedef {import('../draft.js').Box} Box
 * @typedef {import('../draft.js').Question} Question
 */

/** Takes a chat's message from its box into the chat. On the way it is in the outbox, so that it cannot be lost. */
export class MessageBox {
  /** @type {Set<Promise<boolean>>} Each resolves whether all of its files were accepted. */
  reading = new Set();
  /** @type {Set<string>} The ids of the messages that this tab is sending. */
  sending = new Set();
  #chat;

  /** @param {import('./chat.js').Chat} chat */
  constructor(chat) {
    this.#chat = chat;
  }

  /** The messages that were sent, and do not show in the chat yet. */
  get questions() {
    return outbox.of(this.#chat.name).filter((question) => !this.#isInChat(question));
  }

  /** The messages that no tab is sending any more. */
  get unanswered() {
    return this.questions.filter(({ isAbandoned }) => isAbandoned);
  }

  /** A message that was not answered must be dealt with first, or a later one would pass it. */
  get canSend() {
    const { choice, snapshot } = this.#chat;
    return choice.model !== undefined && snapshot.pendingApprovals.length === 0 && this.unanswered.length === 0;
  }

  /** @param {Question} question */
  #isInChat({ text, sentAt, askedAt = sentAt, isQueued }) {
    const { messages, queued } = this.#chat.snapshot;
    // A session's earlier turn may have the same words, and is stored while this message waits.
    if (isQueued && this.#chat.kind === 'session') return false;
    return [messages.findLast(({ role }) => role === 'user'), ...queued].some(
      (message) =>
        message?.content === text && Number('origin' in message ? message.createdAt : message.timestamp) >= askedAt,
    );
  }

  /** Removes from the outbox what was stored just before its tab closed. */
  forgetStored() {
    for (const [id, question] of Object.entries(this.#chat.unsent.questions))
      if (this.#isInChat(question)) this.#chat.compose({ questions: { [id]: null } });
  }

  /** @param {File[]} files */
  async attach(files) {
    const chat = this.#chat;
    if (files.length === 0) return;
    if (chat.kind === 'session' && !chat.isNew)
      return notices.report('A session takes no attachments. Start a new chat as an agent, and attach the file there.');
    const read = this.#read(files);
    this.reading.add(read);
    chat.changed();
    await read;
    this.reading.delete(read);
    chat.changed();
  }

  /** @param {File[]} files */
  async #read(files) {
    const refusals = [];
    notices.dismiss();
    for (const file of files) {
      try {
        const ready = await shrunk(file);
        await checkAttachment(ready);
        const kept = await drafts.keepFile(ready);
        drafts.update(this.#chat.name, { kind: 'service', files: [...this.#chat.unsent.files, kept] });
      } catch (error) {
        refusals.push(explain(error));
      }
    }
    if (refusals.length > 0) notices.report(refusals.join('\n'));
    return refusals.length === 0;
  }

  /** Sends what the box holds, once its files have been read. If one of them is refused, the user decides again. */
  async send() {
    if (this.reading.size > 0 && (await Promise.all(this.reading)).includes(false)) return;
    const { text, files, requireClock, stamp } = this.#chat.unsent;
    if (!this.canSend || (!text.trim() && files.length === 0)) return;
    await this.ask({ text, files, requireClock }, stamp || undefined, { text: '', files: [], requireClock: false });
  }

  /** Sends the messages that were not answered. Each gets the same new id in any tab, so that only one tab sends it. */
  sendAgain() {
    return Promise.all(
      this.unanswered.map(({ id, text, files, requireClock }) =>
        this.ask({ text, files, requireClock }, `${id}+`, { questions: { [id]: null } }),
      ),
    );
  }

  /**
   * @param {Box} message
   * @param {string} id
   * @param {import('../draft.js').DraftChanges} removal The changes that take the message from where it was.
   */
  ask(message, id = crypto.randomUUID(), removal = {}) {
    const chat = this.#chat;
    const question = { ...message, sentAt: Date.now(), isQueued: !chat.isIdle };
    // The claim comes first, since a message that nobody has claimed counts as abandoned.
    const sent = outbox.claim(id, () => this.#deliver(id, question));
    this.sending.add(id);
    chat.compose({ ...removal, questions: { ...removal.questions, [id]: question } });
    return sent.finally(() => {
      this.sending.delete(id);
      // Another tab may have stored the chat's first message meanwhile.
      if (!chat.exists) chat.noteChange(false);
      chat.changed();
    });
  }

  /**
   * @param {string} id
   * @param {Question} question
   */
  async #deliver(id, question) {
    const chat = this.#chat;
    const remove = () => chat.compose({ questions: { [id]: null } });
    let isStored = false;
    function onStored() {
      isStored = true;
      return Promise.all([remove(), chat.noteStored()]);
    }
    const wasStopped = await chat.run(async (signal) => (await chat.open()).ask(id, question, signal, onStored));
    // Stop ends all of a session's turns, whose messages go back together to keep their order.
    const stopped = chat.agent ? [id] : [...this.sending];
    if (wasStopped) await this.takeBack(stopped);
    // Another tab that sent the same draft may have put it in the outbox again.
    if (isStored) await remove();
  }

  /**
   * Puts messages of the outbox back in the box.
   * @param {string[]} ids
   */
  async takeBack(ids) {
    const questions = this.questions.filter(({ id }) => ids.includes(id));
    if (questions.length === 0) return;
    await this.#chat.compose({
      ...this.withReturned(questions),
      questions: removalOf(ids),
      problem: null,
      ...(!this.#chat.busy && { isInTurn: false }),
    });
  }

  /**
   * What the box holds with these messages put in front.
   * @param {Box[]} messages
   * @returns {Box}
   */
  withReturned(messages) {
    const all = [...messages, this.#chat.unsent];
    return {
      text: all.flatMap(({ text }) => text || []).join('\n'),
      files: all.flatMap(({ files }) => files),
      requireClock: all.some(({ requireClock }) => requireClock),
    };
  }
}
