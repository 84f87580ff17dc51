import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { Prompt, PromptContainer, ToolPackage } from 'chatkeep';
import { Charts, Scripted, newTool } from './support/service.js';

const TUTORIAL = [
  'tutorials',
  '    Tool Package Charts',
  '        Applicability',
  '            tide, wind',
  '        Tutorial',
  '            Read them.',
].join('\n');

function withCharts(settings) {
  const service = new Scripted([], settings);
  service.tools().add(new Charts([newTool('tide'), newTool('wind')]));
  return service;
}

describe('the prompt tree', () => {
  it('has leaves', () => {
    const leaf = new Prompt('Tone', 'Dry', 't');
    assert.deepEqual(
      [leaf.id(), leaf.title(), leaf.content(), leaf.hasTitle(), leaf.hasContent()],
      ['t', 'Tone', 'Dry', true, true],
    );
    leaf.setTitle('Voice');
    leaf.setContent('Warm');
    assert.deepEqual(leaf.toJSON(), { type: 'prompt', title: 'Voice', content: 'Warm', id: 't' });
    assert.deepEqual([leaf.message().role, leaf.message().content], ['system', 'Voice\n    Warm']);
  });

  it('gives each node a UUID by default', () => {
    const ids = [new Prompt('', ''), new Prompt('', ''), new PromptContainer('')].map((node) => node.id());
    for (const id of ids) assert.match(id, /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
    assert.equal(new Set(ids).size, 3);
  });

  it('blanks the title too when a node is cleared', () => {
    const container = new PromptContainer('All');
    container.prompt('a').setContent('A');
    for (const node of [new Prompt('Tone', 'Dry'), container]) {
      node.clear();
      assert.deepEqual([node.hasTitle(), node.hasContent(), node.compose()], [false, false, '']);
    }
  });

  it('finds a direct child or appends one, and names an id of the other kind', () => {
    const root = new PromptContainer('');
    const [box, leaf] = [root.child('box'), root.prompt('leaf')];
    assert.deepEqual([box.title(), leaf.title()], ['box', 'leaf']);
    assert.equal(root.child('box'), box);
    assert.equal(root.prompt('leaf'), leaf);
    assert.notEqual(box.prompt('deep'), root.prompt('deep'));
    assert.throws(() => root.child('leaf'), /"leaf"/);
    assert.throws(() => root.prompt('box'), /"box"/);
    assert.throws(() => box.add(root), /itself/);
  });

  it('renders in order, and indents every line below a title', () => {
    const root = new PromptContainer('Rules');
    root.add(new Prompt('', 'First'));
    root.prompt('b').setContent('one\n\ntwo');
    assert.equal(root.compose(), 'Rules\n    First\n    b\n        one\n        \n        two');
    assert.equal(root.content(), root.compose());
    assert.equal(new PromptContainer('Childless').compose(), '');
  });

  it('leaves empty nodes out of the system message, and keeps titles through a load and a reset', async () => {
    const service = new Scripted([], { files: { 'prompts/persona.md': 'Pilot', 'prompts/rules.md': '\n' } });
    await service.init();
    assert.equal(service.chat().getSystem().content, 'general\n    persona\n        Pilot');
    service.tools().add(new Charts([newTool('tide'), newTool('wind')]));
    service.resetTutorials();
    assert.equal(service.chat().getSystem().content, `${TUTORIAL}\ngeneral\n    persona\n        Pilot`);
  });
});

describe('tutorials', () => {
  it('come from the packages that have one', () => {
    const service = withCharts();
    service.tools().add(new ToolPackage([newTool('plain')]));
    assert.equal(service.chat().getSystem().content, TUTORIAL);
  });

  it('come back, once, when they are reset or rebuilt', () => {
    const service = withCharts();
    service.chat().clear();
    assert.equal(service.chat().getSystem(), null);
    service.resetTutorials();
    assert.equal(service.chat().getSystem().content, TUTORIAL);
    service.tools().rebuildTutorials();
    assert.equal(service.chat().getSystem().content, TUTORIAL);
  });

  it('go with their tools', () => {
    const service = withCharts();
    service.tools().clear();
    assert.equal(service.chat().getSystem(), null);
  });

  it('take a name that a minifier cannot change', () => {
    const service = new Scripted();
    service.tools().add(Object.assign(new Charts([newTool('tide')]), { tutorialName: () => 'Harbour' }));
    assert.match(service.chat().getSystem().content, /Tool Package Harbour\n/);
  });
});
