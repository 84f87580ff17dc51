import { type Prepare, type TokenUsage, defineTool, openAICompatible, toolResult } from 'chatkeep';

export interface ThreadData {
  model: string;
  prompt: string;
  pinned: boolean;
}

export interface MessageData {
  vote: 1 | -1;
}

// The development server passes /v1 on to your model: see vite.config.js.
export const ai = openAICompatible({ baseURL: new URL('/v1', location.href) });

/** In dollars for a million tokens, in and out. */
export const PRICES: Record<string, [number, number]> = { 'llama3.2': [0, 0], 'gpt-5-mini': [0.25, 2] };
export const DEFAULTS = { model: 'llama3.2', prompt: 'Answer from the notes that you are given.' };

export function costOf(model: string, { inputTokens, outputTokens }: TokenUsage): number | undefined {
  // A server may add a date to the name.
  const [, price] = Object.entries(PRICES).find(([name]) => model.startsWith(name)) ?? [];
  return price && (inputTokens * price[0] + outputTokens * price[1]) / 1e6;
}

const NOTES = [
  { title: 'Ferry', text: 'The ferry to the island leaves at 07:40 from pier 3.' },
  { title: 'Cabin', text: 'The cabin has no bedding. The key is under the blue pot.' },
  { title: 'Tides', text: 'Low tide on Saturday is at 13:10, which is when the cove can be reached.' },
];

/** Gives the model the notes that share a word with the question, and cites them. */
export const findNotes: Prepare = ({ messages }) => {
  const question = messages.findLast(({ role }) => role === 'user')?.content.toLowerCase() ?? '';
  const found = NOTES.filter(({ title }) => question.includes(title.toLowerCase()));
  return {
    context: found.map(({ title, text }) => `Note "${title}": ${text}`).join('\n'),
    sources: found.map(({ title }) => ({ title })),
  };
};

const strings = { type: 'array', items: { type: 'string' } };

export const tools = [
  defineTool<{ items: string[] }>({
    name: 'checklist',
    description: 'Shows the user a checklist',
    parameters: { type: 'object', properties: { items: strings }, required: ['items'] },
    execute: ({ items }) => toolResult({ data: items, text: `The user sees the ${items.length} items.` }),
  }),
  // Without `execute`, its call waits for `respond`.
  defineTool({
    name: 'ask_user',
    description: 'Asks the user to choose',
    parameters: {
      type: 'object',
      properties: { question: { type: 'string' }, choices: strings },
      required: ['question', 'choices'],
    },
  }),
];
