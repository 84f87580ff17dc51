import { PersistentAIChatSession, ToolCallRouter, init, openAICompatible } from 'chatkeep/slim';
import { TOOL } from '../../peers/tool.js';

export async function ask(content, { settings, execute, show }) {
  await init();
  const request = { tools: [{ type: 'function', function: TOOL }] };
  const session = await PersistentAIChatSession.create({
    ai: openAICompatible(settings),
    chatFileName: 'session.jsonl',
    request,
  });
  let result = await session.stream({ message: { content } }, { onChunk: show });
  for (let call; (call = result.message.tool_calls?.[0]);) {
    const output = await ToolCallRouter.handleResponse(result, { [TOOL.name]: execute });
    result = await session.stream(
      { messages: [{ role: 'tool', tool_call_id: call.id, content: output }] },
      { onChunk: show },
    );
  }
}
