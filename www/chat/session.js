import { PersistentAIChatSession, ToolCallRouter } from 'chatkeep';
import { catalogue } from '../catalogue.js';
import { clockOptions, clockTool, toolHandlers } from '../model/clock-tool.js';
import { notices } from '../notices.js';
import { storage } from '../store.js';
import { Pages } from './pages.js';
import { NOTHING } from './snapshot.js';

const MAX_TOOL_ROUNDS = 4;
/** How many of a session's replies keep their details. */
const DETAILED_REPLIES = 50;
const GO_ON = 'Continue from exactly where you stopped.';

/**
 * Every call needs a result, so a tool's failure becomes one.
 * @param {import('chatkeep').ToolCall} call
 */
async function runTool(call) {
  const result = /** @type {const} */ ({ role: 'tool', tool_call_id: call.id, name: call.function.name });
  try {
    const content = String(await ToolCallRouter.handleResponse({ message: { tool_calls: [call] } }, toolHandlers));
    // `content` is for the model and is not stored; `message` is for the reader and is.
    return { ...result, content, message: content, status: 'done' };
  } catch (error) {
    return { ...result, content: String(error), message: String(error), status: 'failed' };
  }
}

/**
 * @param {import('chatkeep').TurnResult} result
 * @returns {import('../store.js').ReplyDetails}
 */
function detailsOf({ model, doneReason, promptEvalCount, evalCount, omitted }) {
  const usage =
    promptEvalCount === null || evalCount === null
      ? undefined
      : { inputTokens: promptEvalCount, outputTokens: evalCount };
  return JSON.parse(
    JSON.stringify({ model: model ?? undefined, finishReason: doneReason ?? undefined, usage, omitted }),
  );
}

/** A chat that runs on a `PersistentAIChatSession`. A session loads all of its chat, so none is made for reading. */
export class Session {
  kind = /** @type {const} */ ('session');
  /** @type {import('chatkeep').Draft | null} The reply stays until the stored turn is shown in its place. */
  #reply = null;
  /** @type {{ session: PersistentAIChatSession, model: unknown, systemPrompt: string | undefined } | undefined} */
  #opened;
  /** @type {Promise<void> | undefined} The last turn in line, while there is one. */
  #lastTurn;
  #pages;
  #chat;

  /** @param {import('./chat.js').Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    this.#pages = new Pages(chat.name);
    this.ready = this.#pages.readEnd();
  }

  /** @returns {import('./snapshot.js').Snapshot} */
  get snapshot() {
    const { messages, hasEarlier } = this.#pages;
    return {
      ...NOTHING,
      messages,
      hasEarlier,
      status: catalogue.find(this.#chat.name)?.status === 'answering' ? 'elsewhere' : 'idle',
      draft: this.#reply,
      retry: this.#opened?.session.getSnapshot().retry ?? null,
      canRetry: messages.at(-1)?.role === 'tool',
    };
  }

  close() {
    this.#opened = undefined;
  }

  /** @param {number} count */
  loadEarlier(count) {
    return this.#pages.readEarlier(count);
  }

  /**
   * Shows a change to the chat's file. A turn of this tab reads what it stored by itself.
   * @param {boolean} wasReplaced
   */
  follow(wasReplaced) {
    if (!this.#reply || wasReplaced) this.#pages.readEnd(wasReplaced).then(this.#chat.changed, notices.report);
  }

  /**
   * A session takes one turn at a time, so the message waits in the outbox for those before it. If one of those
   * fails, this fails too, which keeps their order for a retry.
   * @param {string} id
   * @param {import('../draft.js').Question} question
   * @param {AbortSignal} signal
   * @param {() => Promise<unknown>} onStored
   */
  async ask(id, question, signal, onStored) {
    const chat = this.#chat;
    const turn = (this.#lastTurn = Promise.resolve(this.#lastTurn).then(async () => {
      const wasWithdrawn = !(id in chat.unsent.questions);
      if (wasWithdrawn) return;
      chat.compose({ questions: { [id]: { ...question, isQueued: false, askedAt: Date.now() } } });
      await this.#keepDetails(await this.#takeTurn(question, signal, onStored));
    }));
    try {
      await turn;
    } finally {
      if (this.#lastTurn === turn) this.#lastTurn = undefined;
      // Until the list is read again, it says that the chat is answering.
      await Promise.all([catalogue.refresh(), this.#pages.readEnd()]);
    }
  }

  /** @param {import('../model/choice.js').Model} model */
  async #open(model) {
    const systemPrompt = this.#chat.metadata.systemPrompt ?? undefined;
    if (this.#opened?.model === model && this.#opened.systemPrompt === systemPrompt) return this.#opened.session;
    const { ai, contextWindow, hasTools } = model;
    const request = { ...model.request, ...(hasTools && { tools: [clockTool] }) };
    const options = { ai, contextWindow, systemPrompt, storage, chatFileName: this.#chat.name, memory: false, request };
    const session = await PersistentAIChatSession.create(options);
    session.subscribe(() => {
      this.#reply = session.getSnapshot().draft ?? this.#reply;
      this.#chat.hear();
    });
    this.#opened = { session, model, systemPrompt };
    return session;
  }

  /**
   * Asks, and runs the model's tool calls until it answers.
   * @param {import('../draft.js').Question} question
   * @param {AbortSignal} signal
   * @param {() => Promise<unknown>} onStored
   */
  async #takeTurn({ text, requireClock }, signal, onStored) {
    const { model, problem } = this.#chat.takeChoice();
    if (!model) throw new Error(problem);
    const session = await this.#open(model);
    const request = clockOptions(requireClock, model);
    /** @type {import('chatkeep').SendInput} */
    let input = { message: { content: text }, request, signal };
    try {
      for (let round = 0; ; round++) {
        const result = await session.stream(input);
        await this.#pages.readEnd();
        this.#reply = null;
        if (round === 0) await onStored();
        const calls = result.message.tool_calls ?? [];
        if (calls.length === 0) return detailsOf(result);
        if (round === MAX_TOOL_ROUNDS)
          throw new Error('The model keeps calling tools without answering. Ask in other words.');
        input = { messages: await Promise.all(calls.map(runTool)), signal };
      }
    } catch (error) {
      // This session may be left waiting for tool results. A new one on the same file is not.
      this.#opened = undefined;
      this.#reply = null;
      throw error;
    }
  }

  /** @param {import('../store.js').ReplyDetails} details Those of the last reply. */
  async #keepDetails(details) {
    const last = this.#pages.messages.at(-1);
    if (!last || 'origin' in last) return;
    const earlier = Object.entries(this.#chat.metadata.replies ?? {}).slice(1 - DETAILED_REPLIES);
    await this.#chat.note({ replies: Object.fromEntries([...earlier, [last.timestamp, details]]) });
  }

  /** @param {string} text */
  #say(text) {
    return this.#chat.box.ask({ text, files: [], requireClock: false });
  }

  /** A session stores no call that it could go on from, so it asks the question again. */
  retry() {
    return this.#say(this.#pages.messages.findLast(({ role }) => role === 'user')?.content ?? GO_ON);
  }

  continue() {
    return this.#say(GO_ON);
  }
}
