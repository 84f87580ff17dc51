import { TOOL } from '../peers/tool.js';
import { callReply, mockModel, textReply } from '../support/model.js';

export async function ask(name) {
  const app = await import(`/${name}/app.js`);
  const { settings } = mockModel([
    callReply(TOOL.name, ['{"message":"Writing","text":"Hello"}']),
    textReply(['Done']),
    textReply(['A note']),
  ]);
  const seen = { written: [] };
  await app.ask('Go', {
    settings,
    execute: ({ text }) => (seen.written.push(text), 'Written'),
    show: (text) => (seen.shown = text || seen.shown),
  });
  return seen;
}

/** Runs a program that asks a server, here a mock. */
export async function printedBy(name) {
  const printed = [];
  globalThis.fetch = mockModel([callReply('tide', ['{"port":"Kelp Bay"}']), textReply(['Done'])]).settings.fetch;
  console.log = (value) => printed.push(value);
  await import(`/${name}/app.js`);
  return printed;
}
