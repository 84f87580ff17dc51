import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { ToolParameterProperty as Property, ToolParameters, defineTool } from 'chatkeep';
import { z as olderZod } from 'zod';
import { z } from 'zod4';
import { Scripted, ask, call, results } from './support/service.js';

const JSON_SCHEMA = {
  type: 'object',
  properties: { port: { type: 'string' }, at: { type: 'object', properties: { hour: { type: 'integer' } } } },
  required: ['port'],
};
const inZod = (zod) => zod.object({ port: zod.string(), at: zod.object({ hour: zod.number().int() }).optional() });

/** The result that the model gets for a call with these arguments. */
async function answer(settings, args = {}) {
  const service = new Scripted([[call('c', 'tide', JSON.stringify(args))]]);
  service.tools().add(defineTool({ name: 'tide', execute: (given) => given, ...settings }));
  const [result, ...more] = results(await ask(service));
  assert.deepEqual(more, []);
  return result.content;
}

const SCHEMAS = {
  'a JSON Schema': { parameters: Object.freeze(JSON_SCHEMA) },
  ToolParameters: {
    parameters: new ToolParameters(
      { port: Property.string(''), at: Property.object('').addProperty('hour', Property.integer('')).build() },
      ['port'],
    ),
  },
  Zod: { parameters: inZod(z) },
  'an older Zod and its jsonSchema': { parameters: inZod(olderZod), jsonSchema: JSON_SCHEMA },
};

for (const [kind, settings] of Object.entries(SCHEMAS)) {
  describe(`a tool defined with ${kind}`, () => {
    it('is described to the model', () => {
      const { name, description, parameters } = defineTool({
        name: 'tide',
        description: 'The tide',
        execute() {},
        ...settings,
      }).toOpenAI().function;
      assert.deepEqual(
        [name, description, parameters.required, parameters.$schema],
        ['tide', 'The tide', ['port'], undefined],
      );
      assert.equal(parameters.properties.at.properties.hour.type, 'integer');
    });

    it('gets valid arguments', async () => {
      assert.equal(await answer(settings, { port: 'Kelp', at: { hour: 9 } }), '{"port":"Kelp","at":{"hour":9}}');
    });

    it('is not run with invalid ones, and the model is told the field', async (test) => {
      const execute = test.mock.fn();
      assert.match(await answer({ ...settings, execute }, {}), /^Error: invalid arguments.*\bport\b/);
      assert.match(
        await answer({ ...settings, execute }, { port: 'Kelp', at: { hour: 'noon' } }),
        /^Error: invalid arguments\. at\.hour: [^;]+$/,
      );
      assert.equal(execute.mock.callCount(), 0);
    });
  });
}

describe('defineTool', () => {
  it('tells a field that is not allowed from one that is wrong', async () => {
    const parameters = { ...JSON_SCHEMA, additionalProperties: false };
    assert.match(await answer({ parameters }, { port: 'Kelp', größe: 1 }), /größe/);
    assert.match(await answer({ parameters }, { port: 1 }), /^Error: invalid arguments\. port: [^;]+$/);
  });

  it('does not take what every object inherits for an argument', async () => {
    const parameters = {
      type: 'object',
      properties: { constructor: { type: 'string' }, valueOf: { type: 'string' } },
      required: ['constructor'],
    };
    assert.equal(await answer({ parameters }, { constructor: 'Brunel' }), '{"constructor":"Brunel"}');
    assert.match(await answer({ parameters }, {}), /^Error: invalid arguments.*constructor/);
  });

  it("passes on a Standard Schema's output, which may be async", async () => {
    const parameters = z.object({
      n: z.number().default(3),
      port: z.string().refine(async (port) => port !== 'Atlantis', 'sunk'),
    });
    assert.equal(await answer({ parameters }, { port: 'Kelp' }), '{"n":3,"port":"Kelp"}');
    assert.match(await answer({ parameters }, { port: 'Atlantis' }), /port: sunk/);
  });

  it('refuses a Standard Schema that cannot describe itself, unless a JSON Schema comes with it', async () => {
    assert.throws(() => defineTool({ name: 'tide', parameters: inZod(olderZod), execute() {} }), /tide.*jsonSchema/);
    assert.match(await answer({ parameters: inZod(olderZod), jsonSchema: { type: 'object' } }, {}), /^Error: .*port/);
  });

  it('checks what a before hook made of the arguments', async () => {
    const service = new Scripted([[call('c', 'tide', '{"port":"Kelp"}')]]);
    service.tools().add(defineTool({ name: 'tide', parameters: JSON_SCHEMA, execute: () => 'ran' }));
    service
      .tools()
      .hook()
      .before()
      .do((_, args) => void (args.port = 1));
    assert.match(results(await ask(service))[0].content, /^Error: .*port/);
  });

  it('sends text as it is, other values as JSON, and nothing as an error', async () => {
    for (const [value, sent] of [
      ['Low', 'Low'],
      ['', ''],
      [0, '0'],
      [null, 'null'],
      [[{ a: 1 }], '[{"a":1}]'],
    ]) {
      assert.equal(await answer({ execute: async () => value }), sent);
    }
    assert.match(await answer({ execute() {} }), /^Error: .*no result/);
    assert.equal(await answer({ execute: (_, { signal, callId }) => `${signal.aborted} ${callId}` }), 'false c');
  });

  it('refuses bad settings', () => {
    for (const bad of [
      { name: 'two words' },
      { name: undefined },
      { execute: 'no' },
      { needApproval: true },
      { parameters: 'port' },
    ]) {
      assert.throws(() => defineTool({ name: 'tide', execute() {}, ...bad }), TypeError);
    }
  });
});
