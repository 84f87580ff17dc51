import assert from 'node:assert/strict';
import { it } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ChatService, OpenAIChatService, defineTool, openAICompatible } from 'chatkeep';
import {
  Scripted,
  ask,
  calls,
  idle,
  mockClient,
  mockFetch,
  never,
  newConfig,
  openAIConfig,
  says,
  text,
} from './support/service.js';

setFlagsFromString('--expose-gc');
const gc = runInNewContext('gc');

// The package does not export its memory, so it is taken from the instance as that is made.
let memory;
WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, args) {
    const instance = new Instance(...args);
    memory ??= instance.exports.memory;
    return instance;
  },
});

const replies = () => [calls('t'), says('Low water. '.repeat(200))];

/** Each makes a service whose model closes over `self`. */
const KINDS = [
  (self) => new Scripted([[self, ...calls('t')], says('Low')]),
  (self) => new Scripted([[text('Half'), () => Promise.reject(Object.assign(new Error('down'), { service: self() }))]]),
  (self) => new Scripted([[text('Half'), () => (self().interrupt(), never())]]),
  (self) => new OpenAIChatService({ ...mockClient(replies()), self }, openAIConfig(), newConfig()),
  (self) => {
    const { fetch } = mockFetch(replies());
    const ai = openAICompatible({
      baseURL: 'http://localhost/v1',
      model: 'm',
      fetch: (...args) => (self(), fetch(...args)),
    });
    return ChatService.create({ ai, files: {} });
  },
];

async function useAndDrop(make) {
  const self = () => void service.getSnapshot();
  const service = await make(() => service);
  service.tools().add(defineTool({ name: 't', execute: () => service.chat().messages().length }));
  for (const builder of [
    service.hook().afterSend(),
    service.chat().hook().message('user').regex(/./),
    service.stream().hook().chunks(),
    service.tools().hook().after(),
  ]) {
    builder.do(self);
  }
  service.stream().hook().chunks().do(never);
  service.subscribe(self);
  await ask(service, 'Hi. '.repeat(500)).catch((error) => assert.equal(error.message, 'down'));
  return new WeakRef(service);
}

/** Finalizers free wasm objects between collections, so one round is not enough. */
async function survivorsOf(references) {
  for (let round = 0; round < 4; round += 1) await (await idle(), gc(), idle());
  return references.filter((reference) => reference.deref()).length;
}

it('1,000 services whose hooks close over them are collected, and wasm memory stops growing', async (test) => {
  const sizes = [];
  for (let batch = 0; batch < 8; batch += 1) {
    // All of a batch are alive at once, so that each batch needs the same room.
    const held = [];
    const references = [];
    for (let at = 0; at < 1000; at += 1) {
      references.push(await useAndDrop(KINDS[at % KINDS.length]));
      held.push(references[at].deref());
    }
    held.length = 0;
    assert.equal(await survivorsOf(references), 0);
    sizes.push(memory.buffer.byteLength);
  }
  test.diagnostic(`wasm bytes after each 1,000: ${sizes.join(', ')}`);
  // The first half lets the allocator settle. In the second, 17 bytes for each service would add a page.
  assert.equal(sizes[7], sizes[3]);
});
