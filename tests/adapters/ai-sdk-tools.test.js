import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { dynamicTool, jsonSchema, modelMessageSchema, tool, zodSchema } from 'ai';
import { fromTools } from 'chatkeep/ai-sdk';
import { z as z3 } from 'zod';
import { z } from 'zod4';
import { call, calls, finish, results } from '../node/support/service.js';
import { open } from '../node/support/stored-service.js';

const calling = (name, args) => [call('c0', name, JSON.stringify(args)), finish('tool_calls')];
const PORT = { type: 'object', properties: { port: { type: 'string' } }, required: ['port'] };
const NOTHING = z.object({});

describe('fromTools', () => {
  const SCHEMAS = {
    'Zod 4': z.object({ port: z.string() }),
    'Zod 3': z3.object({ port: z3.string() }),
    zodSchema: zodSchema(z3.object({ port: z3.string() })),
    jsonSchema: jsonSchema(PORT),
    'a promised jsonSchema': jsonSchema(Promise.resolve(PORT)),
    'a lazy schema': () => jsonSchema(PORT),
  };

  for (const [kind, inputSchema] of Object.entries(SCHEMAS)) {
    it(`describes, validates and runs a tool with ${kind}`, async () => {
      const tide = tool({ description: 'Tides', inputSchema, execute: ({ port }) => ({ port, low: 9 }) });
      const replies = [calling('tide', { port: 7 }), calling('tide', { port: 'Kelp' })];
      const { service, bodies } = await open(replies, { tools: fromTools({ tide }) });
      await service.send({ text: 'Tide?' });
      const { name, description, parameters } = bodies()[0].tools[0].function;
      assert.deepEqual(
        [name, description, parameters.properties, parameters.required],
        ['tide', 'Tides', PORT.properties, ['port']],
      );
      assert.match(results(service)[0].content, /invalid arguments.*port/s);
      assert.deepEqual(results(service)[1].data, { port: 'Kelp', low: 9 });
    });
  }

  it("gives a tool the SDK's options, and keeps its approval", async () => {
    const given = [];
    const note = (result) => (_, options) => (given.push({ ...options }), result);
    const book = dynamicTool({ inputSchema: NOTHING, needsApproval: note(true), execute: note(undefined) });
    const look = tool({ inputSchema: NOTHING, execute: () => 'Free' });
    const { service } = await open([calls('look'), calls('book')], {
      tools: fromTools({ look, book }, { context: { user: 7 } }),
    });
    await service.send({ text: 'Book' });
    assert.equal(given.length, 1);
    await service.approve(service.pendingApprovals()[0].id);
    const { toolCallId, context, abortSignal, messages } = given[1];
    assert.deepEqual([toolCallId, given[0].toolCallId, context, abortSignal.aborted], ['c0', 'c0', { user: 7 }, false]);
    assert.deepEqual(
      messages.map((message) => modelMessageSchema.parse(message).role),
      ['user', 'assistant', 'tool'],
    );
    assert.equal(results(service)[1].content, 'null');
  });

  it('shows yields as progress, sends what toModelOutput chooses, and waits for a tool without execute', async () => {
    const chart = tool({
      inputSchema: NOTHING,
      async *execute() {
        yield 'drawing';
        yield { secret: 'for the UI' };
      },
      toModelOutput: () => ({
        type: 'content',
        value: [
          { type: 'text', text: 'A chart' },
          { type: 'file', mediaType: 'image/gif', data: { type: 'data', data: btoa('GIF89a') } },
        ],
      }),
    });
    const { service, bodies } = await open([calls('chart', 'pick')], {
      tools: fromTools({ chart, pick: tool({ inputSchema: NOTHING }) }),
    });
    const shown = new Set();
    service.subscribe(() => shown.add(service.getSnapshot().progress.c0));
    await service.send({ text: 'Draw' });
    await service.respond(service.pendingCalls()[0].id, 'Red');
    const { content, data, attachments } = results(service)[0];
    assert.deepEqual(
      [content, data, attachments[0].type, shown.has('drawing')],
      ['A chart', { secret: 'for the UI' }, 'image/gif', true],
    );
    assert.doesNotMatch(JSON.stringify(bodies()), /for the UI/);
  });

  it('names what it cannot take', () => {
    const search = createAnthropic({ apiKey: 'none' }).tools.webSearch_20250305();
    assert.throws(() => fromTools({ search }), /search is a provider's own/);
    assert.throws(() => fromTools({ old: { parameters: NOTHING } }), /old has no inputSchema/);
    assert.throws(() => fromTools({ 'a b': tool({ inputSchema: NOTHING }) }), /name must be/);
  });
});
