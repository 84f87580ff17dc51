import { ChatService } from 'chatkeep';
import { agentTools } from '../model/agent-tools.js';
import { modelChoice } from '../model/choice.js';
import { clockTool } from '../model/clock-tool.js';
import { storage } from '../store.js';

/**
 * A service that asks whichever model is in use at the time, so it can be opened before there is one.
 * @param {string} name
 * @param {() => boolean} requiresClock Whether the question under way must be answered with the clock.
 */
export async function openAgent(name, requiresClock) {
  /**
   * @template {import('chatkeep').ChatRequest} Request
   * @param {Request} request
   * @returns {Request}
   */
  const steer = (request) =>
    requiresClock() && request.messages.at(-1)?.role === 'user' ? { ...request, tools: [clockTool], tool_choice: 'required' } : request;

  const service = await ChatService.create({
    ai: {
      fetchRequest: (request) => modelChoice.required().ai.fetchRequest(steer(request)),
      streamRequest: (request) => modelChoice.required().ai.streamRequest(steer(request)),
    },
    storage,
    chatFileName: name,
    tools: agentTools(),
    systemPromptDir: '',
  });
  service.hook().beforeSend().do(() => {
    service.config.contextWindow = modelChoice.model?.contextWindow;
  });
  return service;
}
