import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  ObjectPropertyBuilder,
  ResultBuilder,
  Tool,
  ToolPackage,
  ToolParameterProperty as Property,
  ToolParameters,
} from 'chatkeep';
import { Charts, Scripted, ask, calls, newTool, ok } from './support/service.js';

describe('a tool', () => {
  class Tide extends Tool {
    constructor() {
      super('tide', 'The tide', new ToolParameters({ port: Property.string('A port') }, ['port']));
    }

    async onExecute(args) {
      this.validateRequiredParams(args, ['port']);
      return ok(`at ${args.port}`);
    }
  }

  it('describes itself', () => {
    const parameters = {
      type: 'object',
      properties: { port: { type: 'string', description: 'A port' } },
      required: ['port'],
    };
    assert.deepEqual(new Tide().toOpenAI(), {
      type: 'function',
      function: { name: 'tide', description: 'The tide', parameters },
    });
  });

  it('checks only that required parameters are there', async () => {
    for (const port of [0, '', false])
      assert.deepEqual(await new Tide().execute({ port }), [{ tool: 'tide', ...ok(`at ${port}`) }]);
    for (const port of [null, undefined])
      assert.match((await new Tide().execute({ port }))[0].result, /^Error: .*port/);
  });

  it('turns a throw into one error result', async () => {
    for (const error of [new Error('no'), 'no']) {
      assert.deepEqual(await newTool('t', () => Promise.reject(error)).execute({}), [
        { tool: 't', result: 'Error: no', status: 'error', error },
      ]);
    }
  });

  it('lists one result for each link, even of a ring', async () => {
    const head = new ResultBuilder().add(ok('a')).add(ok('b')).build();
    head.next.next = head;
    assert.deepEqual(
      (await newTool('t', () => head).execute({})).map(({ tool, result }) => tool + result),
      ['ta', 'tb'],
    );
  });
});

it('ResultBuilder links results, and needs one', async () => {
  const chain = { ...ok('a'), next: ok('b') };
  assert.deepEqual(ResultBuilder.from([ok('a'), ok('b')]).build(), chain);
  assert.deepEqual(await ResultBuilder.resolveAll([Promise.resolve(ok('a')), Promise.resolve(ok('b'))]), chain);
  assert.throws(() => new ResultBuilder().build(), /no results/);
});

describe('parameters', () => {
  const schema = (property) => new ToolParameters({ p: property }).toJSON().properties.p;
  const x = Property.number('X');

  it('are scalars, by default strings', () => {
    assert.deepEqual(new ToolParameters({}).toJSON(), { type: 'object', properties: {} });
    assert.deepEqual(schema(new Property('d')), { type: 'string', description: 'd' });
    for (const type of ['string', 'number', 'integer', 'boolean'])
      assert.deepEqual(schema(Property[type]('d')), { type, description: 'd' });
  });

  it('are arrays, by default of strings', () => {
    assert.deepEqual(schema(Property.array('d')), { type: 'array', description: 'd', items: { type: 'string' } });
    assert.deepEqual(schema(Property.array('d', x)).items, schema(x));
  });

  it('are objects, whose required names are replaced and left out if empty', () => {
    const builder = Property.object('d').addProperty('x', x).addProperty('y', x).setRequired('x');
    const bare = { type: 'object', description: 'd', properties: { x: schema(x), y: schema(x) } };
    assert.ok(builder instanceof ObjectPropertyBuilder);
    assert.deepEqual(schema(builder.setRequired('y').build()), { ...bare, required: ['y'] });
    assert.deepEqual(schema(builder.setRequired().build()), bare);
  });

  it('refuse parts that do not fit the type', () => {
    const none = undefined;
    const objects = [['object', { x }, none, x], ['object'], ['object', {}], ['object', { x }, ['y']]];
    for (const args of [
      ...objects,
      ['array', { x }],
      ['string', { x }],
      ['number', none, ['x']],
      ['boolean', none, none, x],
    ]) {
      assert.throws(() => new Property('d', ...args), new RegExp(args[0]));
    }
  });
});

describe("a service's tools", () => {
  it('come alone or in packages, under names of their own', () => {
    const [tools, tide, wind] = [new Scripted().tools(), newTool('tide'), newTool('wind')];
    class Weather extends ToolPackage {
      constructor() {
        super();
        this.add(wind);
      }
    }
    assert.deepEqual([new Weather().tools(), new Weather().tutorial()], [[wind], null]);
    tools.add(tide);
    tools.add(new Weather());
    assert.deepEqual(
      ['tide', 'wind', 'constructor'].map((name) => tools.get(name)),
      [tide, wind, undefined],
    );
    assert.throws(() => tools.add(newTool('tide')), /"tide"/);
    assert.throws(() => tools.add({ name: 'plain' }), TypeError);
  });

  it('take all of a package or nothing', () => {
    const service = new Scripted();
    service.tools().add(newTool('tide'));
    for (const clash of ['tide', 'wind'])
      assert.throws(() => service.tools().add(new Charts([newTool('wind'), newTool(clash)])), /already/);
    assert.deepEqual([service.tools().get('wind'), service.chat().getSystem()], [undefined, null]);
  });

  it('are cleared with their hooks, unless those are retained', async () => {
    const [service, heard] = [new Scripted([calls('tide'), [], calls('tide')]), []];
    service.tools().add(newTool('tide'));
    service
      .tools()
      .hook()
      .error()
      .do((name) => heard.push(name));
    for (const retain of [true, false]) {
      service.tools().clear(retain);
      await ask(service);
      assert.deepEqual(heard, ['tide']);
    }
  });
});
