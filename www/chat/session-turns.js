import { PersistentAIChatSession, ToolCallRouter } from 'chatkeep';
import { modelChoice } from '../model/choice.js';
import { clockTool, toolHandlers } from '../model/clock-tool.js';
import { storage } from '../store.js';

const MAX_TOOL_ROUNDS = 4;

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

/** Asks through a `PersistentAIChatSession`, which is made at the first question. */
export class SessionTurns {
  /** @type {import('chatkeep').Draft | null} It stays until the stored turn is shown in its place. */
  draft = null;
  /** @type {{ session: PersistentAIChatSession, model: unknown } | undefined} */
  #opened;
  #name;
  #onChange;

  /**
   * @param {string} name
   * @param {() => void} onChange
   */
  constructor(name, onChange) {
    this.#name = name;
    this.#onChange = onChange;
  }

  async #open() {
    const model = modelChoice.required();
    if (this.#opened?.model === model) return this.#opened.session;
    const { ai, contextWindow } = model;
    const request = { tools: [clockTool] };
    const session = await PersistentAIChatSession.create({ ai, contextWindow, storage, chatFileName: this.#name, memory: false, request });
    session.subscribe(() => {
      this.draft = session.getSnapshot().draft ?? this.draft;
      this.#onChange();
    });
    this.#opened = { session, model };
    return session;
  }

  /**
   * Asks, and runs the model's tool calls until it answers.
   * @param {string} question
   * @param {{ requireClock: boolean, signal: AbortSignal, onStored: () => Promise<void> }} options
   */
  async ask(question, { requireClock, signal, onStored }) {
    const session = await this.#open();
    /** @type {import('chatkeep').SendInput} */
    let input = { message: { content: question }, request: requireClock ? { tool_choice: 'required' } : {}, signal };
    try {
      for (let round = 0; ; round++) {
        const { message } = await session.stream(input);
        await onStored();
        this.draft = null;
        if (!message.tool_calls?.length) return;
        if (round === MAX_TOOL_ROUNDS) throw new Error('The model keeps calling tools without answering. Ask in other words.');
        input = { messages: await Promise.all(message.tool_calls.map(runTool)), signal };
      }
    } catch (error) {
      // This session may be left waiting for tool results. A new one on the same file is not.
      this.#opened = undefined;
      this.draft = null;
      throw error;
    }
  }
}
