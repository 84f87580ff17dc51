import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { defineTool } from 'chatkeep';
import * as v from 'valibot';
import { z } from 'zod4';
import { resultOfCall } from './support/calling-model.js';

const SCHEMAS = {
  Zod: z.object({
    port: z.string(),
    at: z.object({ hour: z.string().transform(Number) }),
    unit: z.string().default('m'),
  }),
  Valibot: toStandardJsonSchema(
    v.object({
      port: v.string(),
      at: v.object({ hour: v.pipe(v.string(), v.transform(Number)) }),
      unit: v.optional(v.string(), 'm'),
    }),
  ),
};

for (const [library, parameters] of Object.entries(SCHEMAS)) {
  describe(`a tool with a ${library} schema`, () => {
    const tide = (execute) => defineTool({ name: 'tide', parameters, execute });

    it("describes the schema's input to the model", () => {
      const { required, properties } = tide(assert.fail).toOpenAI().function.parameters;
      assert.deepEqual([required, properties.at.properties.hour.type], [['port', 'at'], 'string']);
    });

    it("gives execute the schema's output", async () => {
      const { content } = await resultOfCall([tide((args) => args)], 'tide', { port: 'Kelp', at: { hour: '9' } });
      assert.deepEqual(JSON.parse(content), { port: 'Kelp', at: { hour: 9 }, unit: 'm' });
    });

    it('names the wrong field to the model, and does not run', async (test) => {
      const execute = test.mock.fn();
      assert.match(
        (await resultOfCall([tide(execute)], 'tide', { port: 'Kelp', at: { hour: true } })).content,
        /invalid arguments\. at\.hour: /,
      );
      assert.equal(execute.mock.callCount(), 0);
    });
  });
}
