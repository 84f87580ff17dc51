import { TOOL } from '../peers/tool.js';
import { callReply, mockModel, textReply } from '../support/model.js';

export async function run(name) {
  const { ask } = await import(`/${name}/app.js`);
  const { settings } = mockModel([callReply(TOOL.name, ['{"message":"Writing","text":"Hello"}']), textReply(['Done']), textReply(['A note'])]);
  const seen = { written: [] };
  await ask('Go', { settings, execute: ({ text }) => (seen.written.push(text), 'Written'), show: (text) => (seen.shown = text || seen.shown) });
  return seen;
}
