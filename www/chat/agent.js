import { ChatService } from 'chatkeep';
import { drafts } from '../drafts.js';
import { agentTools } from '../model/agent-tools.js';
import { clockOptions } from '../model/clock-tool.js';
import { storage } from '../store.js';
import { NOTHING, PAGE, questionBefore } from './snapshot.js';
import { forgetErasedTitle } from './title.js';

/** @typedef {import('./rows.js').Row} Row */

/**
 * A model that fails every request with this reason.
 * @param {string} reason
 */
const refusing = (reason = 'There is no model yet. Pick one in the model settings, then retry.') => ({
  fetchRequest: () => Promise.reject(new Error(reason)),
});

/**
 * Opens the end of an agent's chat, for reading. It can be asked once it is given a model.
 * @param {string} chatFileName
 */
export const openService = (chatFileName) => ChatService.create({ ai: refusing(), storage, chatFileName, last: PAGE });

/** A chat that runs on a `ChatService`. */
export class Agent {
  kind = /** @type {const} */ ('service');
  /** @type {ChatService | undefined} */
  service;
  /** @type {Set<string>} The calls that were approved in this tab. */
  approved = new Set();
  /** @type {Map<string, string>} For each version that was left, the message at which its branch ended. */
  #ends = new Map();
  /** @type {Promise<unknown>} Resolves when the last message is stored. */
  #stored = Promise.resolve();
  #chat;

  /** @param {import('./chat.js').Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    this.ready = openService(chat.name).then((service) => {
      service.subscribe(chat.hear);
      // Each turn takes the setup as it is when that turn begins, a queued message's turn too.
      service
        .hook()
        .beforeSend()
        .do(() => this.#setUp(service));
      return (this.service = service);
    });
  }

  get snapshot() {
    return this.service?.getSnapshot() ?? NOTHING;
  }

  /** @param {ChatService} service */
  #setUp(service) {
    const { model, problem } = this.#chat.takeChoice();
    const { systemPrompt, recall } = this.#chat.metadata;
    const { ai = refusing(problem), contextWindow, request = {}, hasTools = true, host } = model ?? {};
    service.setModel({ ai });
    Object.assign(service.config, { contextWindow, request, systemPrompt: systemPrompt ?? undefined });
    service.tools().clear();
    for (const tool of hasTools ? agentTools({ mayRecall: Boolean(recall) && recall === host }) : [])
      service.tools().add(tool);
  }

  close() {
    this.service?.dispose();
  }

  /** @param {number} count */
  async loadEarlier(count) {
    await (await this.ready).loadEarlier(count);
  }

  /**
   * @param {string} _
   * @param {import('../draft.js').Question} question
   * @param {AbortSignal} signal
   * @param {() => Promise<unknown>} onStored
   */
  async ask(_, { text, files, requireClock }, signal, onStored) {
    const service = await this.ready;
    const request = clockOptions(requireClock, this.#chat.choice.model);
    // A send is for the last message that was added, so one message is added and sent before the next.
    const store = async () => {
      const attachments = await Promise.all(files.map((file) => drafts.readFile(file)));
      signal.throwIfAborted();
      await service.chat().user(text, { attachments });
      return [onStored(), signal.aborted || service.send({ request })];
    };
    const stored = this.#stored.then(store, store);
    this.#stored = stored;
    await Promise.all(await stored);
  }

  /** @param {(service: ChatService) => Promise<unknown>} turn */
  #run(turn) {
    return this.#chat.run(async () => turn(await this.ready));
  }

  retry() {
    return this.#run((service) => service.retry());
  }

  continue() {
    // If the other model gave nothing, the reply in view is still that of the chat's own.
    if (this.#chat.unsent.redo?.replaced === this.snapshot.messages.at(-1)?.id) this.#chat.compose({ redo: null });
    return this.#run((service) => service.continue());
  }

  /**
   * @param {string} id
   * @param {import('../store.js').ModelSetup | null} choice Another model than the chat's, for this turn alone.
   */
  regenerate(id, choice = null) {
    const { messages } = this.snapshot;
    const question = questionBefore(
      messages.slice(
        0,
        messages.findIndex((message) => message.id === id),
      ),
    );
    this.#chat.compose({ redo: choice && { choice, question, replaced: id } });
    return this.#run((service) => service.regenerate(id));
  }

  /**
   * @param {string} id
   * @param {boolean} isApproved
   */
  decide(id, isApproved) {
    if (isApproved) this.approved.add(id);
    return this.#run((service) => (isApproved ? service.approve(id) : service.deny(id)));
  }

  /** @param {string} id A queued message's. */
  steer(id) {
    return this.#run((service) => service.steer(id));
  }

  /** @param {readonly import('chatkeep').Attachment[]} attachments */
  async #filesOf(attachments) {
    const service = await this.ready;
    return Promise.all(
      attachments.map(async ({ id, name }) => {
        const content = await service.attachment(id);
        if (!content) throw new Error(`${name} is no longer stored. Remove it from the message.`);
        return new File([content], name);
      }),
    );
  }

  /**
   * Puts a queued message back in the message box.
   * @param {import('chatkeep').SnapshotMessage} message
   */
  async withdraw({ id, content: text, attachments = [] }) {
    const chat = this.#chat;
    const files = await this.#filesOf(attachments);
    if (!this.snapshot.queued.some((message) => message.id === id))
      throw new Error('That message has been sent already.');
    const erased = this.service?.erase(id);
    const kept = await Promise.all(files.map((file) => drafts.keepFile(file)));
    await Promise.all([erased, chat.compose(chat.box.withReturned([{ text, files: kept, requireClock: false }]))]);
  }

  /**
   * The edit stays open until its branch is stored.
   * @param {Row} row
   */
  sendEdit({ id, attachments: all }) {
    const chat = this.#chat;
    const { text = '', removed = [] } = chat.unsent.edits[id] ?? {};
    const closeIfStored = () =>
      id in chat.unsent.edits &&
      !chat.messages.some((message) => message.id === id) &&
      chat.compose({ edits: { [id]: null } });
    return this.#run(async (service) => {
      const attachments =
        removed.length > 0 ? await this.#filesOf(all.filter((_, at) => !removed.includes(at))) : undefined;
      const unsubscribe = service.subscribe(closeIfStored);
      await service.edit(id, text, { attachments }).finally(unsubscribe).finally(closeIfStored);
    });
  }

  /** @param {Row} row */
  async erase({ id }) {
    this.#chat.finder.leave();
    await (await this.ready).erase(id);
    await Promise.all([forgetErasedTitle(this.#chat), this.#chat.compose({ edits: { [id]: null }, redo: null })]);
  }

  /** @param {string} id */
  async switchBranch(id) {
    this.#chat.compose({ redo: null });
    await (await this.ready).switchBranch(id);
  }

  /**
   * Shows the version `to` as it was last left, if it was.
   * @param {string} from
   * @param {string} to
   */
  async switchVersion(from, to) {
    this.#ends.set(from, this.snapshot.messages.at(-1)?.id ?? from);
    this.#chat.finder.leave();
    // The message at which it was left may have been erased since.
    await this.switchBranch(this.#ends.get(to) ?? to).catch(() => this.switchBranch(to));
    await this.#chat.finder.loadBackTo(to);
  }
}
