// The context window against servers that count tokens in their own way.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ChatService, defineTool } from 'chatkeep';
import { FRONT_ENDS, isForSummary, memory, refuse, reply, scripted } from './support/front-ends.js';

const table = (turn, rows = 55) =>
  Array.from({ length: rows }, (_, row) => `2026-03-${10 + turn},${(row * 37.13).toFixed(2)},${row}.5`).join('\n');
const prose = (turn, words = 100) => `Turn ${turn}.${' word'.repeat(words)}`;

/** A digit or a sign takes a token, other text one for four bytes, and a PDF 45,000. */
function tokensOf({ messages }) {
  const parts = messages.flatMap(({ content }) => (Array.isArray(content) ? content : [{ text: content }]));
  const ofText = (text) => text.length - 0.75 * text.replace(/[^a-z ]/gi, '').length;
  return Math.round(parts.reduce((sum, { file, text }) => sum + (file ? 45_000 : 4 + ofText(text)), 0));
}

/** Like Ollama, it never refuses. */
const counting = (count = tokensOf) =>
  scripted((body) => reply(body, 'Noted.', { prompt_tokens: count(body), completion_tokens: 2 }));

for (const [kind, open] of Object.entries(FRONT_ENDS)) {
  describe(`the window of a ${kind}`, () => {
    for (const reopens of [false, true]) {
      it(`keeps numbers within the limit by the server's count${reopens ? ', through reloads' : ''}`, async () => {
        const { ai, requests } = counting();
        const options = { ai, storage: memory(), contextWindow: { maxTokens: 4000 } };
        let ask = await open(options);
        for (let turn = 0; turn < 12; turn++) await (ask = reopens ? await open(options) : ask)(table(turn, 30));
        const largest = Math.max(...requests.map(tokensOf));
        assert.ok(largest <= 4000 && largest > 3000, `${requests.map(tokensOf)}`);
      });
    }

    it('keeps to the limit when a chat turns from prose to numbers and back', async () => {
      const { ai, requests } = counting();
      const ask = await open({ ai, contextWindow: { maxTokens: 4000 } });
      for (let turn = 0; turn < 80; turn++) await ask(turn > 9 && turn < 30 ? table(turn, 30) : prose(turn));
      assert.ok(Math.max(...requests.map(tokensOf)) <= 4000, `${requests.map(tokensOf)}`);
      assert.ok(Math.max(...requests.slice(-25).map(tokensOf)) > 2500, 'the window grows again');
    });

    it('does not grow for a count that leaves out cached tokens', async () => {
      const { ai, requests } = counting(() => 12);
      const ask = await open({ ai, contextWindow: { maxTokens: 1000 } });
      for (let turn = 0; turn < 20; turn++) await ask(prose(turn));
      assert.ok(Math.max(...requests.map(tokensOf)) <= 1000);
    });

    it('sends the same requests whether or not the chat is reopened between turns', async () => {
      async function sent(reopens) {
        const { ai, requests } = counting();
        const options = { ai, storage: memory(), systemPrompt: 'Be brief.', contextWindow: { maxTokens: 1500 } };
        let ask = await open(options);
        for (let turn = 0; turn < 30; turn++) await (ask = reopens ? await open(options) : ask)(prose(turn));
        return requests.map(({ messages }) => messages[1].content.slice(0, 8));
      }
      const starts = await sent(false);
      assert.deepEqual(await sent(true), starts);
      assert.ok(new Set(starts).size > 2 && new Set(starts).size < 10, `${starts}`);
    });

    it('writes its summary from all that it replaces, in requests that fit', async () => {
      const { ai, requests } = scripted((body) => reply(body, 'Noted.'));
      const storage = memory();
      const unlimited = await open({ ai, storage });
      for (let turn = 0; turn < 60; turn++) await unlimited(turn === 7 ? `${prose(turn, 1500)} PLUM` : prose(turn));
      const ask = await open({ ai, storage, contextWindow: { maxTokens: 1000, summarize: true } });
      requests.length = 0;
      await ask('And now?');
      const read = JSON.stringify(requests);
      for (let turn = 0; turn < 60; turn++) assert.ok(read.includes(`Turn ${turn}.`), `turn ${turn}`);
      assert.match(read, /PLUM/);
      assert.ok(requests.every(({ messages }) => messages.map(({ content }) => content).join('').length <= 3000));
    });
  });
}

describe("a service's summary", () => {
  const contextWindow = { maxTokens: 800, summarize: true };

  it('is written from calls, their arguments and results, and text files', async () => {
    const call = { id: 'c', function: { name: 'book', arguments: '{"berth":"PLUM"}' } };
    const { ai, requests } = scripted((body, count) => reply(body, count === 1 ? { tool_calls: [call] } : 'Noted.'));
    const tools = [defineTool({ name: 'book', execute: () => 'QUINCE' })];
    const service = await ChatService.create({ ai, tools, contextWindow });
    await service.send({ text: 'Book it', attachments: [new File(['MEDLAR'], 'list.txt')] });
    for (let turn = 0; turn < 6; turn++) await service.send({ text: prose(turn) });
    const read = JSON.stringify(requests.filter(isForSummary));
    for (const word of ['tool book', 'PLUM', 'QUINCE', 'MEDLAR']) assert.ok(read.includes(word), word);
  });

  it('keeps what was written before a request for it failed', async (test) => {
    test.mock.method(console, 'error', () => {});
    const { ai, requests } = scripted((body, count) => (count === 4 ? refuse('No key', 401) : reply(body, 'Noted.')));
    const service = await ChatService.create({ ai, contextWindow });
    for (let turn = 0; turn < 20; turn++)
      (await service.chat().user(prose(turn)), await service.chat().assistant('Yes'));
    for (let turn = 20; turn < 26; turn++) await service.send({ text: prose(turn) });
    const read = requests.filter((body, at) => isForSummary(body) && at !== 3).map((body) => JSON.stringify(body));
    assert.equal(read.filter((body) => body.includes('Turn 0.')).length, 1);
    for (let turn = 0; turn < 20; turn++) assert.ok(read.join().includes(`Turn ${turn}.`), `turn ${turn}`);
  });
});

describe('PDFs that overflow the model', () => {
  const pdf = (name) => new File([`%PDF-1.7\n${name}`], `${name}.pdf`);

  for (const reportsUsage of [true, false]) {
    it(`leave the window whole for later text, ${reportsUsage ? 'with' : 'without'} reported usage`, async () => {
      const { ai, requests } = scripted((body) =>
        tokensOf(body) > 128_000
          ? refuse(`This model's maximum context length is 128000 tokens. You sent ${tokensOf(body)} tokens.`)
          : reply(body, 'Noted.', reportsUsage ? { prompt_tokens: tokensOf(body) } : undefined),
      );
      const service = await ChatService.create({ ai, contextWindow: { maxTokens: 100_000 } });
      for (const name of 'abc') await service.send({ text: `Read ${name}`, attachments: [pdf(name)] });
      await service.send({ text: 'My locker code is PLUM.' });
      let last;
      for (let turn = 0; turn < 15; turn++) last = await service.send({ text: prose(turn, 150) });
      assert.match(JSON.stringify(requests.at(-1)), /Read a.*PLUM/);
      assert.equal(last.message.omitted?.turns ?? 0, 0);
    });
  }

  it("take room from the history only in their own turn's requests", async () => {
    const { ai, requests } = scripted((body) =>
      tokensOf(body) > 46_000 ? refuse('The prompt is too long') : reply(body, 'Noted.'),
    );
    const service = await ChatService.create({ ai, contextWindow: { maxTokens: 40_000 } });
    for (let turn = 0; turn < 20; turn++) await service.send({ text: prose(turn) });
    assert.ok((await service.send({ text: 'Read', attachments: [pdf('a')] })).message.omitted.turns > 0);
    await service.send({ text: 'Thanks' });
    assert.match(JSON.stringify(requests.at(-1)), /Turn 0\./);
  });
});

describe("a service's correction", () => {
  const contextWindow = { maxTokens: 4000 };
  const largest = (requests, count) => Math.max(...requests.map(count));

  it('holds when turns go to different models', async () => {
    const { ai, requests } = counting();
    const service = await ChatService.create({ ai, contextWindow });
    for (let turn = 0; turn < 16; turn++)
      await service.send({ text: table(turn, 30), request: { model: turn % 4 < 3 ? 'a' : 'b' } });
    assert.ok(largest(requests, tokensOf) <= 4000, `${requests.map(tokensOf)}`);
  });

  it('goes on learning while an image is in the request', async () => {
    const textOf = ({ content }) => ({ content: Array.isArray(content) ? content[0].text : content });
    const count = ({ messages }) =>
      tokensOf({ messages: messages.map(textOf) }) +
      1100 * messages.filter(({ content }) => Array.isArray(content)).length;
    const { ai, requests } = counting(count);
    const service = await ChatService.create({ ai, contextWindow });
    await service.send({ text: 'Look', attachments: [new File([Buffer.from('\x89PNG', 'latin1')], 'a.png')] });
    for (let turn = 0; turn < 10; turn++) await service.send({ text: table(turn, 30) });
    assert.ok(largest(requests, count) <= 4000, `${requests.map(count)}`);
  });
});
