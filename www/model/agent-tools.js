import { defineTool } from 'chatkeep';
import { recallTool } from 'chatkeep/library';
import { library } from '../store.js';
import { clockTool, toolHandlers } from './clock-tool.js';

const LOCALE_PARAMETERS = {
  type: 'object',
  properties: { reason: { type: 'string', maxLength: 200, description: 'Tells the user why you need them.' } },
  required: ['reason'],
};

export const ASKS_FIRST = 'get_locale';

/** @param {{ mayRecall: boolean }} options */
export const agentTools = ({ mayRecall }) => [
  defineTool({ ...clockTool.function, execute: toolHandlers.get_time, idempotent: true }),
  defineTool({
    name: ASKS_FIRST,
    description: "Get the user's language and time zone. The user is asked first.",
    parameters: LOCALE_PARAMETERS,
    needsApproval: true,
    execute: () => ({ language: navigator.language, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone }),
  }),
  ...(mayRecall ? [recallTool(library)] : []),
];
