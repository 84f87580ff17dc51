// `output` on servers that are strict about schemas, or take none.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { createOpenAI } from '@ai-sdk/openai';
import { ChatService } from 'chatkeep';
import { fromLanguageModel } from 'chatkeep/ai-sdk';
import { z } from 'zod4';
import { refuse, reply, scripted } from '../node/support/front-ends.js';

const nodesOf = (node) => (Object(node) === node ? [node, ...Object.values(node).flatMap(nodesOf)] : []);
const objectsOf = (schema) => nodesOf(schema).filter(({ type }) => type === 'object');
const isClosed = (schema) => objectsOf(schema).every(({ additionalProperties }) => additionalProperties === false);
const requiresAll = (schema) =>
  objectsOf(schema).every(({ properties = {}, required = [] }) =>
    Object.keys(properties).every((key) => required.includes(key)),
  );

/** Each gives its words for a `response_format` that it refuses. */
const RULES = {
  OpenAI: ({ json_schema: { strict, schema } = {} }) =>
    strict &&
    !(isClosed(schema) && requiresAll(schema) && !nodesOf(schema).some(({ oneOf }) => oneOf)) &&
    'Invalid schema for response_format',
  Anthropic: ({ json_schema: { strict, schema } = {} }) =>
    (strict !== true && 'response_format.json_schema.strict: Field required') ||
    (!isClosed(schema) && 'an object must set additionalProperties to false') ||
    (nodesOf(schema).some((node) => 'maxItems' in node || 'minimum' in node) &&
      'maxItems and minimum are not supported'),
  DeepSeek: ({ type }, { messages }) =>
    (type === 'json_schema' && 'This response_format type is unavailable now') ||
    (!/json/i.test(JSON.stringify(messages)) && "Prompt must contain the word 'json'"),
  'a server with no formats': () => 'Nein',
};

const LIST = z.object({
  items: z.array(z.object({ name: z.string(), count: z.number().min(1).optional() })).max(2),
  note: z.string().optional(),
  owner: z.string().nullable().optional(),
  size: z.enum(['small', 'large']).default('small'),
  trip: z.discriminatedUnion('by', [
    z.object({ by: z.literal('boat'), deck: z.number().optional() }),
    z.object({ by: z.literal('bus'), deck: z.number().nullable() }),
  ]),
});
const GIVEN = {
  items: [{ name: 'boots', count: null }],
  note: null,
  owner: null,
  size: null,
  trip: { by: 'boat', deck: null },
};
const MEANT = { items: [{ name: 'boots' }], owner: null, size: 'small', trip: { by: 'boat' } };

async function over(rule, answer, { model = 'm', ...options } = {}) {
  const { ai, requests } = scripted(
    (body) => {
      const problem = body.response_format && rule(body.response_format, body);
      return problem ? refuse(problem) : reply(body, JSON.stringify(answer));
    },
    { model },
  );
  return { service: await ChatService.create({ ai, ...options }), requests };
}
const formatsIn = (requests) => requests.map(({ response_format }) => response_format?.type);

describe('structured output', () => {
  for (const [server, rule] of Object.entries(RULES)) {
    it(`works on ${server} with optional fields, and the second time in one request`, async () => {
      const { service, requests } = await over(rule, GIVEN);
      await service.send({ text: 'Hello' });
      assert.deepEqual((await service.send({ text: 'Pack', output: LIST })).output, MEANT);
      requests.length = 0;
      const { output, message } = await service.send({ text: 'Again', output: LIST });
      assert.deepEqual([output, message.omitted, requests.length], [MEANT, undefined, 1]);
      assert.match(JSON.stringify(requests[0]), /Hello/);
      assert.match(JSON.stringify(requests[0]), /maxItems/);
    });

    it(`works on ${server} with a schema that has no strict form`, async () => {
      const CASES = [
        [z.object({ stock: z.record(z.string(), z.number()) }), { stock: { boots: 2 } }],
        [z.array(z.string()), ['boots']],
      ];
      for (const [output, answer] of CASES) {
        const { service } = await over(rule, answer);
        assert.deepEqual((await service.send({ text: 'Pack', output })).output, answer);
      }
    });

    it(`leaves it to the app's schema what is valid on ${server}`, async () => {
      for (const wrong of [{ items: [{ name: 'boots', count: 0 }] }, { items: null }]) {
        const { service } = await over(rule, { ...GIVEN, ...wrong });
        await assert.rejects(service.send({ text: 'Pack', output: LIST }), { code: 'AI_CHAT_INVALID_OUTPUT' });
      }
    });
  }

  it('tells the members of a union apart by their types', async () => {
    const output = z.object({
      it: z.union([
        z.object({ a: z.string(), n: z.number().optional() }),
        z.object({ a: z.number(), n: z.number().nullable() }),
      ]),
    });
    for (const [given, meant] of [
      [{ a: 's', n: null }, { a: 's' }],
      [
        { a: 1, n: null },
        { a: 1, n: null },
      ],
    ]) {
      const { service } = await over(RULES.OpenAI, { it: given });
      assert.deepEqual((await service.send({ text: 'Pack', output })).output.it, meant);
    }
  });

  it('sends a schema as it is if its strict form would mean something else', async () => {
    const object = (properties, more) => ({ type: 'object', properties, ...more });
    const text = { type: 'string' };
    for (const output of [
      object(
        { a: text },
        { oneOf: [object({ b: text }, { required: ['b'] }), object({ c: text }, { required: ['c'] })] },
      ),
      object({ a: object({ x: text }), b: { $ref: '#/properties/a/properties/x' } }),
    ]) {
      const { service, requests } = await over(RULES.OpenAI, { b: 'b' });
      await service.send({ text: 'Pack', output });
      assert.deepEqual(requests[0].response_format.json_schema, { name: 'output', schema: output });
    }
  });

  it('takes one request on OpenAI, on Claude, and where the app asks for JSON mode', async () => {
    for (const [rule, options, format] of [
      [RULES.OpenAI, {}, 'json_schema'],
      [RULES.Anthropic, { model: 'claude-sonnet-5-5' }, 'json_schema'],
      [RULES.DeepSeek, { request: { response_format: { type: 'json_object' } } }, 'json_object'],
    ]) {
      const { service, requests } = await over(rule, GIVEN, options);
      await service.send({ text: 'Pack', output: LIST });
      assert.deepEqual(formatsIn(requests), [format]);
    }
  });

  it("reports the server's first refusal if no format helps, and keeps the strict one", async () => {
    let isDown = true;
    const { ai, requests } = scripted((body, count) =>
      isDown ? refuse(`Invalid schema for function ${count}`) : reply(body, JSON.stringify(GIVEN)),
    );
    const service = await ChatService.create({ ai });
    await assert.rejects(service.send({ text: 'Pack', output: LIST }), { detail: 'Invalid schema for function 1' });
    isDown = false;
    await service.retry();
    assert.equal(requests.at(-1).response_format.json_schema.strict, true);
  });

  for (const api of ['responses', 'chat']) {
    it(`works on OpenAI's ${api} API through the AI SDK, in one request`, async () => {
      const loose = z.object({ stock: z.record(z.string(), z.number()) });
      for (const [output, given, meant, strict] of [
        [LIST, GIVEN, MEANT, true],
        [loose, { stock: {} }, { stock: {} }, false],
      ]) {
        const formats = [];
        async function fetch(_, init) {
          const body = JSON.parse(init.body);
          formats.push(body.text?.format ?? body.response_format.json_schema);
          const problem = RULES.OpenAI({ json_schema: formats.at(-1) });
          if (problem) return refuse(problem);
          if (api === 'chat') return reply(body, JSON.stringify(given));
          const item = { type: 'message', id: 'msg_1' };
          const events = [
            { type: 'response.output_item.added', output_index: 0, item },
            { type: 'response.output_text.delta', item_id: item.id, delta: JSON.stringify(given) },
            { type: 'response.output_item.done', output_index: 0, item },
            { type: 'response.completed', response: { usage: { input_tokens: 1, output_tokens: 1 } } },
          ];
          return new Response(events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(''));
        }
        const model = createOpenAI({ apiKey: 'none', baseURL: 'http://model.test/v1', fetch })[api]('gpt-5');
        const service = await ChatService.create({ ai: fromLanguageModel(model) });
        assert.deepEqual((await service.send({ text: 'Pack', output })).output, meant);
        assert.deepEqual(
          formats.map((format) => format.strict),
          [strict],
        );
      }
    });
  }
});
