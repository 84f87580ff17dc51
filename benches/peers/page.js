// The work. Each contender has `open(setup)`, which gives `send(text)` and `answer()`, and calls `setup.show`
// with what a UI would read at each update.
import { check } from '../support/check.js';
import { historyOf } from '../support/history.js';
import { callReply, mockModel, piecesOf, textReply } from '../support/model.js';
import { newProse } from '../support/prose.js';
import { TOOL } from './tool.js';

const prose = newProse(4);

/** Words, with now and then a quotation, a line break or an emoji. */
const tokens = (count) =>
  Array.from({ length: count }, (_, at) =>
    at % 50 === 49 ? ['\n\n', ' "so"', ' 🌊'][at % 3] : ` ${prose.text(1)}`,
  ).with(0, 'Well');

/** `ms` ends when the turn is saved, and `shownMs` when `send` resolves, if that is sooner. */
async function timeTurn(name, model, answer, setup) {
  const { open } = await import(`./contenders/${name}.js`);
  const seen = { text: 0, args: 0 };
  function show({ text, args }) {
    if (text?.length > 0) seen.text++;
    if (args?.text?.length > 0) seen.args++;
  }
  const chat = await open({
    settings: model.settings,
    history: historyOf(2),
    execute: () => 'Written',
    show,
    ...setup,
  });
  globalThis.gc();
  await new Promise((resolve) => setTimeout(resolve, 30));
  const start = performance.now();
  await chat.send('Go on');
  const shownMs = performance.now() - start;
  await chat.saved?.();
  const ms = performance.now() - start;
  check(chat.answer() === answer, `${name}'s answer`);
  check(seen.text > 0, `${name}'s updates`);
  return { ms, shownMs, textUpdates: seen.text, argumentUpdates: seen.args };
}

const [longReply, encodings] = [tokens(20_000), {}];

export function deltas(name, count, options, setup) {
  const pieces = longReply.slice(0, count);
  const reads = (encodings[JSON.stringify([count, options])] ??= textReply(pieces, options));
  return timeTurn(name, mockModel([reads]), pieces.join(''), setup);
}

const line = `${prose.text(400)}\n`;

export async function toolCall(name, bytes) {
  const args = { message: 'Writing', text: line.repeat(bytes / line.length + 1).slice(0, bytes) };
  encodings[bytes] ??= callReply(TOOL.name, piecesOf(JSON.stringify(args), 20));
  const model = mockModel([encodings[bytes], textReply(['Done'])]);
  const written = [];
  const figures = await timeTurn(name, model, 'Done', { execute: ({ text }) => (written.push(text), 'Written') });
  check(written.length === 1 && written[0] === args.text, `${name}'s arguments`);
  check(['floor', 'openai', 'tanstack'].includes(name) || figures.argumentUpdates > 100, `${name}'s partial arguments`);
  return figures;
}

export async function turn(name, length) {
  const [pieces, history] = [tokens(10), historyOf(length)];
  const model = mockModel([textReply(pieces)]);
  const figures = await timeTurn(name, model, pieces.join(''), { history });
  const sent = model.lastRequest().messages;
  check(
    sent.length === length + 1 && history.every(({ content }, at) => sent[at].content === content),
    `${name}'s request`,
  );
  return figures;
}

/** The reply takes five seconds, so that checkpoints count. */
export async function bytesWritten(name) {
  const pieces = tokens(500);
  const figures = { textBytes: new Blob(['Go on', ...pieces]).size, bytes: 0, writes: 0 };
  const onWrite = (bytes) => ((figures.bytes += bytes), figures.writes++);
  await timeTurn(name, mockModel([textReply(pieces, { eventPerRead: true })], 10), pieces.join(''), {
    history: historyOf(1000),
    onWrite,
  });
  check(figures.bytes > figures.textBytes, `the count of ${name}'s writes`);
  return figures;
}
