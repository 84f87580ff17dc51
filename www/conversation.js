import { DBOPFS, PersistentAIChatSession, ToolCallRouter } from 'chatkeep';
import { clockTool, toolHandlers } from './clock-tool.js';

const CHAT_FILE = 'demo.jsonl';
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

/** The page's one stored chat. */
export class Conversation {
  #storage = new DBOPFS({ applicationId: 'chatkeep-demo' });
  /** @type {import('chatkeep').AI | undefined} */
  #ai;
  /** @type {import('chatkeep').ContextWindow | undefined} */
  #contextWindow;
  #session = this.#open();

  #open() {
    return PersistentAIChatSession.create({
      ai: this.#ai,
      contextWindow: this.#contextWindow,
      storage: this.#storage,
      chatFileName: CHAT_FILE,
      memory: false,
      request: { tools: [clockTool] },
    });
  }

  get hasModel() {
    return this.#ai !== undefined;
  }

  /**
   * @param {import('chatkeep').AI} ai
   * @param {import('chatkeep').ContextWindow} [contextWindow]
   */
  useModel(ai, contextWindow) {
    this.#ai = ai;
    this.#contextWindow = contextWindow;
    this.#session = this.#open();
  }

  async transcript() {
    return (await this.#session).transcript();
  }

  async clear() {
    await this.#storage.delete('chats', CHAT_FILE);
    this.#session = this.#open();
  }

  /**
   * Asks, and runs the model's tool calls until it answers.
   * @param {string} question
   * @param {object} options
   * @param {boolean} options.requireTool
   * @param {AbortSignal} options.signal
   * @param {(text: string) => void} options.onText
   * @param {() => Promise<void>} options.onSaved Awaited after each turn that was stored.
   */
  async ask(question, { requireTool, signal, onText, onSaved }) {
    /** @type {import('chatkeep').StreamHandlers} */
    const handlers = { onChunk: (text, _, isThinking) => isThinking || onText(text) };
    const session = await this.#session;
    const request = requireTool ? { tool_choice: 'required' } : {};
    try {
      let result = await session.stream({ message: { content: question }, request, signal }, handlers);
      await onSaved();
      // Tools run from the result, when the turn is stored. `onToolCall` fires before that.
      for (let round = 0; result.message.tool_calls?.length; round++) {
        if (round === MAX_TOOL_ROUNDS) throw new Error('The model keeps calling tools without answering.');
        const messages = await Promise.all(result.message.tool_calls.map(runTool));
        result = await session.stream({ messages, signal }, handlers);
        await onSaved();
      }
    } catch (error) {
      // This session may be left waiting for tool results. A new one on the same file is not.
      this.#session = this.#open();
      throw error;
    }
  }
}
