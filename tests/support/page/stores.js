// Chats for tests of whole stores, in a page and in Node.
import { ChatService, PersistentAIChatSession, defineTool } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';

export const newKey = async () => ({
  key: await crypto.subtle.generateKey({ name: 'AES-GCM', length: 256 }, false, ['encrypt', 'decrypt']),
});

export const textFile = (text) => new File([text], 'notes.txt');

/** Attached text comes before the question. */
const textOf = ({ content }) => (content.findLast?.(({ text }) => text).text ?? content).split('\n').at(-1);

/** Answers `re: …`, and calls the tool `pay` for a question that starts with that word. */
export async function chat({ messages }) {
  const last = messages.at(-1);
  if (last.role !== 'user' || !textOf(last).startsWith('pay'))
    return { message: { role: 'assistant', content: `re: ${textOf(last)}` } };
  return {
    message: {
      role: 'assistant',
      content: '',
      tool_calls: [{ id: 'call_1', type: 'function', function: { name: 'pay', arguments: '{}' } }],
    },
  };
}

/** Its tool needs approval, and adds to `runs`. */
export function serviceOn(storage, chatFileName, runs = []) {
  const pay = defineTool({ name: 'pay', needsApproval: true, execute: () => (runs.push(chatFileName), 'paid') });
  return ChatService.create({ chat, storage, chatFileName, tools: [pay], systemPromptDir: '' });
}

export const sessionOn = (storage, chatFileName, options) =>
  PersistentAIChatSession.create({ chat, storage, chatFileName, memory: false, ...options });

/** A turn in either front end. `files` are the texts of its attachments. */
export async function say(front, text, ...files) {
  if (front instanceof PersistentAIChatSession) return void (await front.send({ message: { content: text } }));
  await front.send({ text, attachments: files.map(textFile) });
}

export const textsOf = (front) => front.getSnapshot().messages.map(({ content, outcome }) => outcome ?? content);

/** By name, each chat's title, texts and attachments' texts, as the library reads them. */
export async function contentsOf(storage) {
  const [library, chats] = [new ChatLibrary(storage), {}];
  for (const { name, title } of await library.list()) {
    const { messages } = await library.read(name, { last: 1000 });
    const files = messages
      .flatMap(({ attachments = [] }) => attachments)
      .map(async ({ id }) => (await library.attachment(id))?.text() ?? null);
    chats[name] = { title, texts: messages.map(({ content }) => content), files: await Promise.all(files) };
  }
  return chats;
}

export const codeOf = (promise) =>
  promise.then(
    () => 'resolved',
    (error) => (typeof error.code === 'string' ? error.code : error.name),
  );

/** Resolves once `look` gives something truthy. */
export async function eventually(look) {
  for (const end = Date.now() + 180_000; !(await look()); await new Promise((resolve) => setTimeout(resolve, 20))) {
    if (Date.now() > end) throw new Error(`this never came true: ${look}`);
  }
}

export function chatGPTExport(question) {
  const node = (role, parent, text) => ({
    parent,
    message: { author: { role }, create_time: 1.7e9, content: { content_type: 'text', parts: [text] } },
  });
  return new Blob([
    JSON.stringify([
      {
        id: 'c1',
        title: `${question} title`,
        current_node: 'a',
        mapping: { q: node('user', null, question), a: node('assistant', 'q', 'Yes') },
      },
    ]),
  ]);
}
