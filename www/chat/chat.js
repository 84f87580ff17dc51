import { codeOf, explain } from '../advice.js';
import { catalogue } from '../catalogue.js';
import { drafts } from '../drafts.js';
import { modelChoice } from '../model/choice.js';
import { notices } from '../notices.js';
import { Observable } from '../observable.js';
import { library, unlessMissing } from '../store.js';
import { Agent } from './agent.js';
import { Finder } from './finder.js';
import { MessageBox } from './message-box.js';
import { Session } from './session.js';
import { NOTHING, questionBefore } from './snapshot.js';
import { writeTitle } from './title.js';

const WORKING = ['waiting', 'streaming', 'tools'];
const STOPS = ['AbortError', 'AI_CHAT_ABORTED'];

/** One chat of either kind: its setup, its draft, and whether a turn is under way. */
export class Chat extends Observable {
  loaded = false;
  /** When the turn under way last showed a sign of life. */
  heardAt = 0;
  /** @type {import('../model/choice.js').Model | undefined} The model of the last turn, which keeps it when the choice changes. */
  askedModel;
  /** @type {Agent | Session | undefined} There is none until the chat is stored, or a first message is sent. */
  conversation;
  /** @type {'session' | 'service' | undefined} */
  #storedKind;
  /** @type {import('../store.js').ChatMetadata | undefined} */
  #listed;
  /** How many turns this tab has begun or queued, and not ended. */
  #turns = 0;
  #abort = new AbortController();
  #isClosed = false;

  /** @param {string} name */
  constructor(name) {
    super();
    this.name = name;
    this.box = new MessageBox(this);
    this.finder = new Finder(this);
    this.loading = this.#load();
  }

  hear = () => {
    this.heardAt = Date.now();
    this.changed();
  };

  get unsent() {
    return drafts.get(this.name);
  }

  get kind() {
    return this.#storedKind ?? this.unsent.kind;
  }

  get exists() {
    return this.#storedKind !== undefined;
  }

  get agent() {
    return this.conversation instanceof Agent ? this.conversation : undefined;
  }

  /** @returns {import('./snapshot.js').Snapshot} */
  get snapshot() {
    return this.conversation?.snapshot ?? NOTHING;
  }

  get messages() {
    return this.snapshot.messages;
  }

  /** @returns {import('../store.js').ChatMetadata} */
  get metadata() {
    // A chat that drops out of the list must not fall back to another endpoint.
    this.#listed = catalogue.find(this.name)?.metadata ?? this.#listed;
    return { ...this.#listed, ...this.unsent.setup };
  }

  /** @returns {import('../model/choice.js').Choice} */
  get choice() {
    // Only the list says whether the chat has a model of its own.
    return catalogue.chats && this.loaded ? modelChoice.for(this.metadata) : { label: 'Opening…' };
  }

  get busy() {
    return this.#turns > 0 || this.box.sending.size > 0 || WORKING.includes(this.snapshot.status);
  }

  get isElsewhere() {
    return !this.busy && this.snapshot.status === 'elsewhere';
  }

  get isNew() {
    return this.loaded && !this.exists && !this.busy && this.box.questions.length === 0;
  }

  get isIdle() {
    return this.loaded && !this.busy && !this.isElsewhere;
  }

  /** Whether a turn can start now. */
  get isAtRest() {
    return this.isIdle && this.snapshot.pendingApprovals.length === 0;
  }

  get canAsk() {
    return this.isAtRest && this.choice.model !== undefined;
  }

  /** Why the last turn failed, for as long as nothing has happened since. */
  get problem() {
    const { problem } = this.unsent;
    return this.isIdle && problem?.after === (this.messages.at(-1)?.id ?? null) ? problem.text : '';
  }

  get canRetry() {
    return this.isIdle && (this.snapshot.canRetry || this.box.unanswered.length > 0);
  }

  async #load() {
    try {
      const page = await library.read(this.name, { last: 1 }).catch(unlessMissing);
      if (page) {
        this.#storedKind = page.kind;
        if (!catalogue.find(this.name)) await catalogue.refresh();
        await this.open();
      }
    } catch (error) {
      if (!this.#isClosed) notices.report(error);
    }
    const isFirst = !this.loaded;
    this.loaded = true;
    if (isFirst) this.#forgetWhatIsOver();
    this.changed();
  }

  /** A tab that closed in a turn may not have noted how far the turn had come. */
  #forgetWhatIsOver() {
    const { isInTurn, problem } = this.unsent;
    if (!this.isIdle) return;
    this.box.forgetStored();
    if (isInTurn && !this.canRetry && this.snapshot.queued.length === 0) this.compose({ isInTurn: false });
    if (problem && !this.problem) this.compose({ problem: null });
  }

  /** Resolves the conversation once it is loaded. */
  async open() {
    if (this.conversation?.kind !== this.kind) {
      this.conversation?.close();
      this.conversation = this.kind === 'service' ? new Agent(this) : new Session(this);
    }
    const { conversation } = this;
    await conversation.ready;
    if (this.#isClosed) conversation.close();
    return conversation;
  }

  close() {
    this.#abort.abort();
    this.#isClosed = true;
    this.conversation?.close();
  }

  /** @param {boolean} wasReplaced */
  noteChange(wasReplaced) {
    if (!this.exists && !this.busy) this.#load();
    else if (this.conversation instanceof Session) this.conversation.follow(wasReplaced);
  }

  /** @param {import('../draft.js').DraftChanges} changes */
  async compose(changes) {
    // The draft of a deleted chat must not come back.
    if (!this.#isClosed || drafts.names.includes(this.name)) await drafts.update(this.name, changes);
  }

  /** @param {import('../store.js').Setup} changes */
  async setUp(changes) {
    const setup = { ...this.unsent.setup, ...changes };
    if (this.exists) await this.note(setup);
    await this.compose({ setup: this.exists ? null : setup, problem: null, redo: null });
  }

  /** @param {import('chatkeep/library').ChatChanges<import('../store.js').ChatMetadata>['metadata']} metadata */
  async note(metadata) {
    await library.update(this.name, { metadata });
    await catalogue.refresh();
  }

  /** Gives a chat whose message has just been stored the setup that was waiting for that. */
  async noteStored() {
    const [{ setup }, isFirst] = [this.unsent, !this.exists];
    this.#storedKind = this.kind;
    if (setup || isFirst) await this.note({ ...setup, ...(isFirst && { needsTitle: true }) });
    await this.compose({ setup: null, kind: 'service' });
  }

  /** The choice for a turn that begins now. */
  takeChoice() {
    const { redo } = this.unsent;
    const isRedone = redo !== null && redo.question === questionBefore(this.messages);
    if (redo && !isRedone) this.compose({ redo: null });
    const choice = isRedone ? modelChoice.for(redo.choice) : this.choice;
    this.askedModel = choice.model;
    return choice;
  }

  /**
   * Runs a turn, and keeps its failure in the draft, where every tab shows it and a reload finds it. Resolves whether
   * the user stopped it.
   * @param {(signal: AbortSignal) => Promise<unknown>} turn
   */
  async run(turn) {
    const { signal } = this.#abort;
    let problem = null;
    this.#turns++;
    this.finder.leave();
    this.hear();
    notices.dismiss();
    notices.announce('Answering');
    await this.compose({ isInTurn: true, problem });
    try {
      signal.throwIfAborted();
      await turn(signal);
      this.#announceEnd(signal.aborted);
      if (!signal.aborted) writeTitle(this);
    } catch (error) {
      if (!this.#isClosed && !STOPS.includes(codeOf(error))) problem = this.#problemOf(error);
      notices.announce('Stopped');
    }
    this.#turns--;
    this.compose({ isInTurn: this.#turns > 0 || this.snapshot.queued.length > 0, problem });
    this.changed();
    return signal.aborted && !this.#isClosed;
  }

  /** @param {unknown} error */
  #problemOf(error) {
    const host = this.askedModel?.host;
    const text = `${host && host !== this.choice.model?.host ? `This turn went to ${host}. ` : ''}${explain(error)}`;
    // An agent goes on with a queued message, after which its failure would no longer show at the chat's end.
    if (this.agent && this.#turns > 1)
      notices.report(`A reply failed, and the chat went on with your next message. ${text}`);
    return { text, after: this.messages.at(-1)?.id ?? null };
  }

  /** @param {boolean} wasStopped */
  #announceEnd(wasStopped) {
    const last = this.messages.at(-1);
    const reply = this.snapshot.pendingApprovals.length > 0 ? 'A tool needs your approval.' : last?.content;
    const isStillLast = () => !this.#isClosed && this.messages.at(-1)?.id === last?.id;
    notices.announce(wasStopped ? 'Stopped' : (reply ?? ''), isStillLast);
  }

  stop() {
    this.#abort.abort();
    this.#abort = new AbortController();
    this.agent?.service?.interrupt();
  }

  /** Repeats what failed. The text in the message box is never sent by this. */
  retry() {
    return this.box.unanswered.length > 0 ? this.box.sendAgain() : this.conversation?.retry();
  }
}
