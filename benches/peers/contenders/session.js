import { PersistentAIChatSession, ToolCallRouter } from 'chatkeep';
import { durableOptions, watch } from '../stored.js';
import { TOOL } from '../tool.js';

export async function open(setup) {
  // The memory note would be a second request, which no other contender makes.
  const options = { memory: false, request: { tools: [{ type: 'function', function: TOOL }] } };
  const session = await PersistentAIChatSession.create({ ...options, ...(await durableOptions('session', setup)) });
  let text = '';
  const handlers = setup.hasHandler ? { onChunk: (piece) => setup.show({ text: (text += piece) }) } : {};
  watch(session, setup.hasHandler ? {} : setup);
  return {
    async send(content) {
      let result = await session.stream({ message: { content } }, handlers);
      for (let call; (call = result.message.tool_calls?.[0]);) {
        const output = await ToolCallRouter.handleResponse(result, { [TOOL.name]: setup.execute });
        result = await session.stream({ messages: [{ role: 'tool', tool_call_id: call.id, content: output }] });
      }
    },
    answer: () => session.getSnapshot().messages.at(-1).content,
    length: () => session.getSnapshot().messages.length,
  };
}
