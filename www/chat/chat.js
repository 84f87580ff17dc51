import { checkAttachment } from 'chatkeep';
import { explain } from '../advice.js';
import { catalogue } from '../catalogue.js';
import { coalesce } from '../coalesce.js';
import { drafts } from '../drafts.js';
import { liveTurns } from '../live-turns.js';
import { modelChoice } from '../model/choice.js';
import { notices } from '../notices.js';
import { Observable } from '../observable.js';
import { library, storage } from '../store.js';
import { openAgent } from './agent.js';
import { Finder } from './finder.js';
import { Pages } from './pages.js';
import { shrunk } from './photos.js';
import { SessionTurns } from './session-turns.js';

/**
 * @typedef {import('chatkeep').ChatService} ChatService
 * @typedef {import('../drafts.js').Question} Question
 * @typedef {import('../model/choice.js').Model} Model
 */

/** An agent's file of up to this many bytes is loaded whole at once, for its branches. */
const SHORT_CHAT = 1 << 20;
/** Of a session's replies, how many keep their details. */
const DETAILED_REPLIES = 50;
const GO_ON = 'Continue from exactly where you stopped.';

/** One chat of either kind. It is shown from pages, until something needs its session or service. */
export class Chat extends Observable {
  loaded = false;
  busy = false;
  /** How many picked files are being checked. */
  attaching = 0;
  /** When the turn under way last showed a sign of life. */
  heardAt = 0;
  /** Whom that turn asks. It keeps its model when the choice changes. */
  askedHost = '';
  /** @type {Set<string>} The calls that were approved in this tab. */
  approved = new Set();
  /** @type {ChatService | undefined} */
  service;
  /** @type {{ model: Model | undefined, service: Promise<ChatService> } | undefined} */
  #opening;
  /** @type {'session' | 'service' | undefined} */
  #storedKind;
  /** @type {import('../store.js').ChatMetadata | undefined} */
  #listed;
  #abort = new AbortController();
  #isClosed = false;
  #wasReplaced = false;
  /** @type {Map<string, string>} For each version that was left, the message at which its branch ended. */
  #ends = new Map();
  #turns;

  /** @param {string} name */
  constructor(name) {
    super();
    this.name = name;
    this.pages = new Pages(name);
    this.#turns = new SessionTurns(name, this.#hear);
    this.finder = new Finder(this, () => this.#open());
    this.loading = this.#refresh();
  }

  #hear = () => {
    this.heardAt = Date.now();
    this.changed();
  };

  get unsent() {
    return drafts.get(this.name);
  }

  get kind() {
    return this.#storedKind ?? this.unsent.kind;
  }

  /** @returns {import('../store.js').ChatMetadata} */
  get metadata() {
    // A chat that drops out of the list must not fall back to another endpoint.
    this.#listed = catalogue.find(this.name)?.metadata ?? this.#listed;
    return { ...this.#listed, ...this.unsent.setup };
  }

  /** @returns {import('../model/choice.js').Choice} */
  get choice() {
    // The list says whether the chat has a model of its own.
    return catalogue.chats ? modelChoice.for(this.metadata) : { label: 'Opening…' };
  }

  /** @returns {readonly import('./pages.js').Message[]} */
  get messages() {
    return this.service?.getSnapshot().messages ?? this.pages.messages;
  }

  get hasEarlier() {
    return !this.service && this.pages.hasEarlier;
  }

  /** The one under way. */
  get reply() {
    return this.service?.getSnapshot().draft ?? this.#turns.reply;
  }

  /** The failed request that is about to be made again. */
  get nextAttempt() {
    return this.service?.getSnapshot().retry ?? this.#turns.retry;
  }

  get queued() {
    return this.service?.getSnapshot().queued ?? [];
  }

  get approvals() {
    return this.service?.getSnapshot().pendingApprovals ?? [];
  }

  get isElsewhere() {
    return !this.busy && (liveTurns.elsewhere.has(this.name) || this.service?.getSnapshot().status === 'elsewhere');
  }

  /** An approved call that another device has seen starts only once the bucket has been reached. */
  get waitsForSync() {
    return !this.busy && this.service?.getSnapshot().status === 'pending';
  }

  /** Whether it is stored. The pages alone cannot tell, since they are not read once there is a service. */
  get exists() {
    return this.pages.exists || this.#storedKind !== undefined || this.messages.length > 0;
  }

  get isNew() {
    return this.loaded && !this.exists && !this.busy && !this.unsent.question;
  }

  get isIdle() {
    return this.loaded && !this.busy && !this.isElsewhere;
  }

  /** Whether a turn can start. */
  get isAtRest() {
    return this.isIdle && this.approvals.length === 0;
  }

  get canAsk() {
    return this.isAtRest && this.choice.model !== undefined;
  }

  /** A question that is not in the chat must be dealt with first, so that it cannot be lost. */
  get canSend() {
    return this.canAsk && this.attaching === 0 && !this.unsent.question;
  }

  /** Whether the last turn ended without a whole reply. */
  get isUnanswered() {
    const last = this.messages.at(-1);
    if (!this.isAtRest || this.waitsForSync) return false;
    if (this.queued.length > 0) return true;
    if (!last || !('origin' in last)) return last?.role === 'tool';
    return last.role !== 'assistant' || Boolean(last.interrupted);
  }

  /** Why the last turn failed, for as long as nothing has happened since. */
  get problem() {
    const { problem } = this.unsent;
    return this.isIdle && problem?.after === (this.messages.at(-1)?.id ?? null) ? problem.text : '';
  }

  get canRetry() {
    return (
      this.isAtRest &&
      (this.isUnanswered || this.unsent.question !== null || (this.kind === 'service' && this.problem !== ''))
    );
  }

  #refresh = coalesce(async () => {
    try {
      const wasReplaced = this.#wasReplaced;
      this.#wasReplaced = false;
      await this.pages.readEnd(wasReplaced);
      if (this.pages.exists) {
        this.#storedKind = await this.#kindOfFile();
        if (this.kind === 'service' && !this.#opening && (await this.#needsService())) await this.#open();
      }
    } catch (error) {
      if (!this.#isClosed) notices.report(error);
    }
    this.loaded = true;
    this.#forgetWhatIsOver();
    this.changed();
  });

  /** A tab that closed in a turn may not have noted how far the turn had come. */
  #forgetWhatIsOver() {
    const { question, isInTurn, problem } = this.unsent;
    if (!this.isIdle) return;
    const asked = this.messages.findLast(({ role }) => role === 'user');
    const askedAt = asked && Number('origin' in asked ? asked.createdAt : asked.timestamp);
    if (question && asked?.content === question.text && Number(askedAt) >= question.sentAt)
      this.compose({ question: null });
    if (isInTurn && !this.canRetry) this.compose({ isInTurn: false });
    if (problem && !this.problem) this.compose({ problem: null });
  }

  async #kindOfFile() {
    const [first] = this.pages.messages;
    if (first) return 'origin' in first ? 'service' : 'session';
    return (await library.list()).find(({ name }) => name === this.name)?.kind;
  }

  /** Only the service knows whether a call without a result waits for approval, or was cut off. */
  async #needsService() {
    const { messages } = this.pages;
    const at = messages.findLastIndex(({ role }) => role !== 'tool');
    const last = messages[at];
    const calls = (last && 'origin' in last && last.tool_calls?.length) || 0;
    return calls > messages.length - at - 1 || (await storage.getFileMetadata('chats', this.name)).size <= SHORT_CHAT;
  }

  /** A service has one model, so it is made again to ask another. For reading, any will do. */
  #open(model = this.#opening?.model ?? this.choice.model) {
    if (this.#opening && this.#opening.model === model) return this.#opening.service;
    const before = this.#opening;
    const service = (async () => {
      await before?.service.catch(() => undefined);
      const made = await openAgent(this.name, model);
      this.service?.dispose();
      this.service = made;
      made.subscribe(this.#hear);
      if (this.#isClosed) made.dispose();
      this.changed();
      return made;
    })();
    this.#opening = { model, service };
    service.catch(() => (this.#opening = before));
    return service;
  }

  close() {
    this.stop();
    this.#isClosed = true;
    this.service?.dispose();
  }

  /** @param {boolean} wasReplaced */
  noteChange(wasReplaced) {
    this.#wasReplaced ||= wasReplaced;
    // A service follows its file itself, and a session's turn reads what it stored.
    if (!this.service && !this.busy && !this.#isClosed) this.#refresh();
  }

  /** @param {Partial<import('../drafts.js').Draft>} changes */
  async compose(changes) {
    // The draft of a deleted chat must not come back.
    if (!this.#isClosed || drafts.names.includes(this.name)) await drafts.update(this.name, changes);
  }

  /** @param {import('../store.js').Setup} changes */
  async setUp(changes) {
    const setup = { ...this.unsent.setup, ...changes };
    if (!this.exists) return this.compose({ setup, problem: null });
    await library.update(this.name, { metadata: setup });
    await catalogue.refresh();
    await this.compose({ setup: null, problem: null });
  }

  /** @param {File[]} files */
  async attach(files) {
    if (files.length === 0) return;
    if (this.kind === 'session' && !this.isNew)
      return notices.report('A session takes no attachments. Start a new chat as an agent, and attach the file there.');
    const refusals = [];
    notices.dismiss();
    this.attaching++;
    this.changed();
    for (const file of files) {
      try {
        const ready = await shrunk(file);
        await checkAttachment(ready);
        const kept = await drafts.keepFile(ready);
        drafts.update(this.name, { kind: 'service', files: [...this.unsent.files, kept] });
      } catch (error) {
        refusals.push(explain(error));
      }
    }
    this.attaching--;
    this.changed();
    if (refusals.length > 0) notices.report(refusals.join('\n'));
  }

  /** @param {(model: Model, signal: AbortSignal) => Promise<unknown>} turn */
  async #run(turn) {
    const { model } = this.choice;
    if (this.busy || !model) return;
    const { signal } = (this.#abort = new AbortController());
    this.busy = true;
    this.askedHost = model.host;
    this.finder.leave();
    this.#hear();
    notices.dismiss();
    notices.announce('Answering');
    const held = liveTurns.hold(this.name, signal, async () => {
      let problem = null;
      // Stored first, so that a tab which closes leaves its sign.
      await this.compose({ isInTurn: true, problem });
      try {
        await turn(model, signal);
        const last = this.messages.at(-1);
        const reply = this.approvals.length > 0 ? 'A tool needs your approval.' : last?.content;
        notices.announce(
          signal.aborted ? 'Stopped' : (reply ?? ''),
          () => !this.#isClosed && this.messages.at(-1)?.id === last?.id,
        );
      } catch (error) {
        if (!signal.aborted) problem = { text: explain(error), after: this.messages.at(-1)?.id ?? null };
        notices.announce('Stopped');
      }
      await this.compose({ isInTurn: false, problem });
    });
    await held.catch((error) => signal.aborted || notices.report(error));
    this.busy = false;
    this.changed();
    this.noteChange(false);
  }

  /** @param {(service: ChatService, signal: AbortSignal) => Promise<unknown>} turn */
  #runAgent(turn) {
    return this.#run(async (model, signal) => {
      const service = await this.#open(model);
      service.config.systemPrompt = this.metadata.systemPrompt ?? undefined;
      signal.throwIfAborted();
      await turn(service, signal);
    });
  }

  async send() {
    const { text, files, requireClock } = this.unsent;
    if (!this.canSend || (!text.trim() && files.length === 0)) return;
    this.compose({ text: '', files: [], requireClock: false });
    await this.#ask({ text, files, requireClock });
  }

  /** @param {Omit<Question, 'sentAt'>} question */
  async #ask({ text, files, requireClock }) {
    this.compose({ question: { text, files, requireClock, sentAt: Date.now() } });
    const request = requireClock && this.choice.model?.hasTools ? { tool_choice: 'required' } : {};
    const noteStored = async () => {
      this.#storedKind = this.kind;
      const { setup } = this.unsent;
      this.compose({ question: null, kind: 'service' });
      if (setup) await this.setUp(setup);
    };
    if (this.kind === 'session') {
      await this.#run(async (model, signal) => {
        const onStored = async () => {
          await this.pages.readEnd();
          this.#turns.reply = null;
          await noteStored();
        };
        await this.#keepDetails(
          await this.#turns.ask(text, {
            model,
            systemPrompt: this.metadata.systemPrompt ?? undefined,
            request,
            signal,
            onStored,
          }),
        );
      });
    } else {
      await this.#runAgent(async (service, signal) => {
        await service.chat().user(text, { attachments: await Promise.all(files.map((file) => drafts.readFile(file))) });
        await noteStored();
        await service.send({ request, signal });
      });
    }
    if (this.#abort.signal.aborted && !this.unsent.text) this.takeBack();
  }

  /** @param {import('../store.js').ReplyDetails} details Of a session's last reply. */
  async #keepDetails(details) {
    const last = this.pages.messages.at(-1);
    if (!last || 'origin' in last) return;
    const earlier = Object.entries(this.metadata.replies ?? {}).slice(1 - DETAILED_REPLIES);
    await library.update(this.name, {
      metadata: { replies: Object.fromEntries([...earlier, [last.timestamp, details]]) },
    });
    await catalogue.refresh();
  }

  /** Puts the question that is not in the chat back in the message box. */
  takeBack() {
    const { question, text, files } = this.unsent;
    if (!question) return;
    const box = {
      text: [question.text, text].filter(Boolean).join('\n'),
      files: [...question.files, ...files],
      requireClock: question.requireClock,
    };
    this.compose({ ...box, question: null, isInTurn: false, problem: null });
  }

  stop() {
    this.#abort.abort();
    if (!this.#isClosed) this.service?.interrupt();
  }

  /** It never sends what is in the message box. */
  retry() {
    if (this.unsent.question) return this.#ask(this.unsent.question);
    if (this.kind === 'service') return this.#runAgent((service) => service.retry());
    // A session stores no call that it could go on from.
    return this.#ask({
      text: this.messages.findLast(({ role }) => role === 'user')?.content ?? GO_ON,
      files: [],
      requireClock: false,
    });
  }

  /** Extends a reply that was cut short. */
  continue() {
    return this.kind === 'service'
      ? this.#runAgent((service) => service.continue())
      : this.#ask({ text: GO_ON, files: [], requireClock: false });
  }

  /**
   * @param {string} id
   * @param {import('../drafts.js').Edit | null} edit
   */
  composeEdit(id, edit) {
    const edits = { ...this.unsent.edits };
    if (edit) edits[id] = edit;
    else delete edits[id];
    this.compose({ edits });
  }

  /**
   * The edit stays open until its branch is stored.
   * @param {import('./rows.js').Row} row
   */
  sendEdit({ id, attachments: all }) {
    const { text = '', removed = [] } = this.unsent.edits[id] ?? {};
    return this.#runAgent(async (service) => {
      /** @param {import('chatkeep').Attachment} file */
      async function read(file) {
        const content = await service.attachment(file.id);
        if (!content) throw new Error(`${file.name} is no longer stored. Remove it from the message.`);
        return new File([content], file.name);
      }
      const attachments =
        removed.length > 0 ? await Promise.all(all.filter((_, at) => !removed.includes(at)).map(read)) : undefined;
      const closeIfStored = () =>
        id in this.unsent.edits && !this.messages.some((message) => message.id === id) && this.composeEdit(id, null);
      const unsubscribe = service.subscribe(closeIfStored);
      await service.edit(id, text, { attachments }).finally(unsubscribe).finally(closeIfStored);
    });
  }

  /** @param {string} id */
  regenerate(id) {
    return this.#runAgent((service) => service.regenerate(id));
  }

  /**
   * @param {string} id
   * @param {boolean} isApproved
   */
  decide(id, isApproved) {
    if (isApproved) this.approved.add(id);
    return this.#runAgent((service) => (isApproved ? service.approve(id) : service.deny(id)));
  }

  /** @param {string[]} ids */
  async erase(ids) {
    const service = await this.#open();
    this.finder.leave();
    const last = this.messages.at(-1)?.id ?? '';
    const versions = ids.includes(last) ? ids.flatMap((id) => service.branches(id)) : [];
    // A call takes its results with it.
    for (const id of ids) if (this.messages.some((message) => message.id === id)) await service.erase(id);
    for (const id of ids) this.composeEdit(id, null);
    // With no message left in its place, nothing would lead to the other versions.
    const other = versions.findLast((id) => !ids.includes(id));
    // A version that Continue made has gone with it.
    if (other) await service.switchBranch(other).catch(() => undefined);
  }

  loadBranches = () => this.#open().catch(notices.report);

  /**
   * Goes back to where that version was left, if it was.
   * @param {string} from
   * @param {string} to
   */
  async switchVersion(from, to) {
    const service = await this.#open();
    this.#ends.set(from, this.messages.at(-1)?.id ?? from);
    this.finder.leave();
    await service.switchBranch(this.#ends.get(to) ?? to).catch(() => service.switchBranch(to));
  }

  async readEarlier() {
    if (this.hasEarlier) await this.pages.readEarlier();
  }
}
