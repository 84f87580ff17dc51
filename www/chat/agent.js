import { ChatService } from 'chatkeep';
import { agentTools } from '../model/agent-tools.js';
import { storage } from '../store.js';

const noModel = () => Promise.reject(new Error('There is no model yet. Pick one in the model settings, then retry.'));

/**
 * Without a model it can be read, and not asked.
 * @param {string} name
 * @param {import('../model/choice.js').Model | undefined} model
 */
export function openAgent(name, model) {
  const { ai = { fetchRequest: noModel }, contextWindow, request, hasTools = true } = model ?? {};
  return ChatService.create({
    ai,
    contextWindow,
    request,
    storage,
    chatFileName: name,
    tools: hasTools ? agentTools() : [],
  });
}
