import { PersistentAIChatSession, ToolCallRouter } from 'chatkeep';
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

/** Asks through a `PersistentAIChatSession`, which is made at the first question. */
export class SessionTurns {
  /** @type {import('chatkeep').Draft | null} It stays until the stored turn is shown in its place. */
  reply = null;
  /** @type {{ session: PersistentAIChatSession, model: unknown, systemPrompt: string | undefined } | undefined} */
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

  get retry() {
    return this.#opened?.session.getSnapshot().retry ?? null;
  }

  /**
   * @param {import('../model/choice.js').Model} model
   * @param {string | undefined} systemPrompt
   */
  async #open(model, systemPrompt) {
    if (this.#opened?.model === model && this.#opened.systemPrompt === systemPrompt) return this.#opened.session;
    const { ai, contextWindow, hasTools } = model;
    const request = { ...model.request, ...(hasTools && { tools: [clockTool] }) };
    const session = await PersistentAIChatSession.create({
      ai,
      contextWindow,
      systemPrompt,
      storage,
      chatFileName: this.#name,
      memory: false,
      request,
    });
    session.subscribe(() => {
      this.reply = session.getSnapshot().draft ?? this.reply;
      this.#onChange();
    });
    this.#opened = { session, model, systemPrompt };
    return session;
  }

  /**
   * Asks, and runs the model's tool calls until it answers. `onStored` is awaited after each round.
   * @param {string} question
   * @param {object} options
   * @param {import('../model/choice.js').Model} options.model
   * @param {string | undefined} options.systemPrompt
   * @param {import('chatkeep').RequestOptions} options.request For the first round.
   * @param {AbortSignal} options.signal
   * @param {() => Promise<void>} options.onStored
   */
  async ask(question, { model, systemPrompt, request, signal, onStored }) {
    const session = await this.#open(model, systemPrompt);
    /** @type {import('chatkeep').SendInput} */
    let input = { message: { content: question }, request, signal };
    try {
      for (let round = 0; ; round++) {
        const result = await session.stream(input);
        await onStored();
        const calls = result.message.tool_calls ?? [];
        if (calls.length === 0) return detailsOf(result);
        if (round === MAX_TOOL_ROUNDS)
          throw new Error('The model keeps calling tools without answering. Ask in other words.');
        input = { messages: await Promise.all(calls.map(runTool)), signal };
      }
    } catch (error) {
      // This session may be left waiting for tool results. A new one on the same file is not.
      this.#opened = undefined;
      this.reply = null;
      throw error;
    }
  }
}
