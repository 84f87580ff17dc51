// SmolLM2-135M is too small to use a tool from its description. It manages when it must call one
// and has just seen the tool used, so in such requests two worked rounds take the place of earlier
// turns, which would distract it. The stored chat is not affected.

import { clockTool } from './clock-tool.js';

/**
 * @param {string} city
 * @param {string} timeZone
 * @param {string} time
 * @returns {import('chatkeep').ModelMessage[]}
 */
function workedRound(city, timeZone, time) {
  const id = `example-${city}`;
  const args = JSON.stringify({ message: `Checking the time in ${city}`, city, timeZone });
  return [
    { role: 'user', content: `What time is it in ${city}?` },
    {
      role: 'assistant',
      content: '',
      tool_calls: [{ id, type: 'function', function: { name: clockTool.function.name, arguments: args } }],
    },
    { role: 'tool', tool_call_id: id, content: `${time} in ${city}` },
    { role: 'assistant', content: `It is ${time} in ${city}.` },
  ];
}

/**
 * Left alone, it rambles.
 * @type {import('chatkeep').ModelMessage}
 */
const BE_BRIEF = { role: 'system', content: 'You are a helpful assistant. Answer in one short sentence.' };

/** Its 2,048 tokens, less room for the reply and for what is added here. */
export const SMALL_WINDOW = { maxTokens: 1600 };

const WORKED_ROUNDS = [
  ...workedRound('Lisbon', 'Europe/Lisbon', '09:15'),
  ...workedRound('Beijing', 'Asia/Shanghai', '21:40'),
];

/**
 * @template {import('chatkeep').ChatRequest} Request
 * @param {Request} request
 * @returns {Request}
 */
function coach(request) {
  const { messages } = request;
  const mustCall = request.tool_choice === 'required';
  const usesTool = mustCall || messages.at(-1)?.role === 'tool';
  const currentTurn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
  return {
    ...request,
    messages: usesTool
      ? [...WORKED_ROUNDS, ...currentTurn]
      : messages[0]?.role === 'system'
        ? messages
        : [BE_BRIEF, ...messages],
    tools: mustCall ? [clockTool] : undefined,
    parallel_tool_calls: false,
    temperature: 0,
    max_tokens: 200,
  };
}

/**
 * @param {Required<import('chatkeep').AI>} ai
 * @returns {Required<import('chatkeep').AI>}
 */
export function coachSmallModel(ai) {
  return {
    fetchRequest: (request) => ai.fetchRequest(coach(request)),
    streamRequest: (request) => ai.streamRequest(coach(request)),
  };
}
