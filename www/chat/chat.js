import { explain } from '../advice.js';
import { coalesce } from '../coalesce.js';
import { notices } from '../notices.js';
import { Observable } from '../observable.js';
import { library, storage } from '../store.js';
import { openAgent } from './agent.js';
import { Pages } from './pages.js';
import { SessionTurns } from './session-turns.js';
import { keepUnsent, unsent } from './unsent.js';

/** @typedef {import('chatkeep').ChatService} ChatService */

/** An agent's file of up to this many bytes is loaded whole at once, for its branches. */
const SHORT_CHAT = 1 << 20;

/** One chat of either kind. It is shown from pages, until something needs its session or service. */
export class Chat extends Observable {
  /** @type {'session' | 'service'} */
  kind = 'service';
  loaded = false;
  busy = false;
  problem = '';
  /** @type {File[]} */
  files = [];
  requireClock = false;
  /** @type {string | null} Sent, and not yet among the messages. */
  question = null;
  /** @type {{ id: string } | null} The message that a search led to. */
  target = null;
  /** @type {ChatService | undefined} */
  service;
  /** @type {Promise<ChatService> | undefined} */
  #opening;
  #abort = new AbortController();
  #clockIsRequired = false;
  #wasReplaced = false;
  /** @type {(() => Promise<void>) | null} Repeats the last action, if it failed and left no trace. */
  #again = null;
  #turns;
  #loading;

  /** @param {string} name */
  constructor(name) {
    super();
    this.name = name;
    this.text = unsent(name);
    this.pages = new Pages(name);
    this.#turns = new SessionTurns(name, this.changed);
    this.#loading = this.#refresh();
  }

  /** @returns {readonly import('./pages.js').Message[]} */
  get messages() {
    return this.service?.getSnapshot().messages ?? this.pages.messages;
  }

  get hasEarlier() {
    return !this.service && this.pages.hasEarlier;
  }

  get draft() {
    return this.service?.getSnapshot().draft ?? this.#turns.draft;
  }

  get approvals() {
    return this.service?.getSnapshot().pendingApprovals ?? [];
  }

  get isElsewhere() {
    return this.service?.getSnapshot().status === 'elsewhere';
  }

  get isNew() {
    return this.loaded && !this.pages.exists && !this.busy && this.messages.length === 0;
  }

  /** Whether a turn can start. */
  get isAtRest() {
    return this.loaded && !this.busy && !this.isElsewhere && this.approvals.length === 0;
  }

  /** Whether an agent's last turn ended without a whole reply. */
  get isUnanswered() {
    const last = this.messages.at(-1);
    if (!last || !('origin' in last) || !this.isAtRest) return false;
    return last.role !== 'assistant' || Boolean(last.interrupted);
  }

  get canRetry() {
    return this.isUnanswered || (this.problem !== '' && this.#again !== null);
  }

  #refresh = coalesce(async () => {
    try {
      const wasReplaced = this.#wasReplaced;
      this.#wasReplaced = false;
      await this.pages.readEnd(wasReplaced);
      if (this.pages.exists) {
        this.kind = await this.#storedKind();
        if (this.kind === 'service' && (await this.#needsService())) await this.#open();
      }
    } catch (error) {
      notices.report(error);
    }
    this.loaded = true;
    this.changed();
  });

  async #storedKind() {
    const [first] = this.pages.messages;
    if (first) return 'origin' in first ? 'service' : 'session';
    return (await library.list()).find(({ name }) => name === this.name)?.kind ?? this.kind;
  }

  /** Only the service knows whether a call without a result waits for approval, or was cut off. */
  async #needsService() {
    const { messages } = this.pages;
    const at = messages.findLastIndex(({ role }) => role !== 'tool');
    const last = messages[at];
    const calls = (last && 'origin' in last && last.tool_calls?.length) || 0;
    return calls > messages.length - at - 1 || (await storage.getFileMetadata('chats', this.name)).size <= SHORT_CHAT;
  }

  #open() {
    return (this.#opening ??= openAgent(this.name, () => this.#clockIsRequired).then(
      (service) => {
        service.subscribe(this.changed);
        this.service = service;
        this.changed();
        return service;
      },
      (error) => {
        this.#opening = undefined;
        throw error;
      },
    ));
  }

  /** @param {boolean} wasReplaced */
  noteChange(wasReplaced) {
    this.#wasReplaced ||= wasReplaced;
    // A service follows its file itself, and a session's turn reads what it stored.
    if (!this.service && !this.busy) this.#refresh();
  }

  /** @param {Partial<Pick<Chat, 'text' | 'files' | 'kind' | 'requireClock'>>} input */
  compose(input) {
    Object.assign(this, input);
    keepUnsent(this.name, this.text || (this.question ?? ''));
    this.changed();
  }

  /** @param {File[]} files */
  attach(files) {
    if (files.length === 0) return;
    if (this.kind === 'service' || this.isNew) this.compose({ kind: 'service', files: [...this.files, ...files] });
    else notices.report('A session takes no attachments. Start a new chat as an agent, and attach the file there.');
  }

  /** @param {(signal: AbortSignal) => Promise<unknown>} turn */
  async #run(turn) {
    const { signal } = (this.#abort = new AbortController());
    this.busy = true;
    this.problem = '';
    this.target = this.#again = null;
    this.changed();
    notices.announce('Answering');
    try {
      await turn(signal);
      const reply = this.approvals.length > 0 ? 'A tool needs your approval.' : this.messages.at(-1)?.content;
      notices.announce(signal.aborted ? 'Stopped' : (reply ?? ''));
    } catch (error) {
      if (!signal.aborted) this.problem = explain(error);
      notices.announce('Stopped');
    }
    this.busy = this.#clockIsRequired = false;
    this.changed();
    this.noteChange(false);
  }

  /** @param {(service: ChatService, signal: AbortSignal) => Promise<unknown>} turn */
  async #runAgent(turn) {
    if (this.busy) return;
    await this.#run(async (signal) => {
      const service = await this.#open();
      signal.throwIfAborted();
      await turn(service, signal);
    });
  }

  async send() {
    const { text, files, requireClock } = this;
    if (!this.isAtRest || (!text.trim() && files.length === 0)) return;
    let isStored = false;
    const noteStored = () => {
      isStored = true;
      this.question = null;
      this.compose({});
    };
    this.question = text;
    this.#clockIsRequired = requireClock;
    this.compose({ text: '', files: [], requireClock: false });
    if (this.kind === 'session') {
      const onStored = () => this.pages.readEnd().finally(noteStored);
      await this.#run((signal) => this.#turns.ask(text, { requireClock, signal, onStored }));
    } else {
      await this.#runAgent(async (service, signal) => {
        this.question = null;
        await service.chat().user(text, { attachments: files });
        noteStored();
        if (!signal.aborted) await service.send();
      });
    }
    if (isStored) return;
    // Nothing of it is in the chat, so it goes back to its author.
    this.#again = () => this.send();
    this.question = null;
    this.compose({ text: [text, this.text].filter(Boolean).join('\n'), files: [...files, ...this.files], requireClock });
  }

  stop() {
    this.#abort.abort();
    this.service?.interrupt();
  }

  retry() {
    if (this.problem && this.#again) return this.#again();
    return this.#runAgent((service) => (this.messages.at(-1)?.role === 'assistant' ? service.regenerate() : service.send()));
  }

  /** @type {(id: string, text: string) => Promise<void>} */
  edit = (id, text) => this.#runAgent((service) => service.edit(id, text));

  /** @param {string} id */
  async regenerate(id) {
    await this.#runAgent((service) => service.regenerate(id));
    if (!this.isUnanswered) this.#again = () => this.regenerate(id);
    this.changed();
  }

  /** @type {(id: string, isApproved: boolean) => Promise<void>} */
  decide = (id, isApproved) => this.#runAgent((service) => (isApproved ? service.approve(id) : service.deny(id)));

  loadBranches = () => this.#open().catch(notices.report);

  /** @param {string} id */
  async switchBranch(id) {
    await (await this.#open()).switchBranch(id);
    this.problem = '';
    this.changed();
  }

  async readEarlier() {
    if (this.hasEarlier) await this.pages.readEarlier();
  }

  /** @param {string} id */
  async reveal(id) {
    await this.#loading;
    if (!this.service) await this.pages.readBackTo(id);
    if (this.kind === 'service' && !this.messages.some((message) => message.id === id)) await this.switchBranch(id);
    this.target = { id };
    this.changed();
  }
}
