import { assert } from 'chai';
import { PersistentAIChatSession } from 'chatkeep';
import { call, calling, reply, say } from '../../support/page/messages.js';
import { BACKENDS, newStorage } from '../../support/page/storage.js';

const COUNT = 10;

// Outlives the sessions, as an app's signal may.
const { signal } = new AbortController();

/** Uses a session whose every callback and listener closes over it, and lets go of it. */
async function useAndDrop(storage, provide) {
  const transport = () => provide(session);
  const session = await PersistentAIChatSession.create({
    storage,
    ai: { fetchRequest: transport, streamRequest: transport },
    contextBuilder: () => session.fileName,
    contextWindow: { maxTokens: 1000, countTokens: () => session.fileName.length, summarize: () => session.fileName },
    request: { owner: () => session },
  });
  session.subscribe(() => session.getSnapshot());
  await Promise.allSettled([
    session.stream({ ...say('Hi'), signal }, { onChunk: () => session, onToolCall: () => session }),
  ]);
  await session.settleMemory();
  return new WeakRef(session);
}

/** Finalizers free wasm objects between collections, so one round may not be enough. */
async function survivorsOf(references) {
  const alive = () => references.filter((reference) => reference.deref()).length;
  for (let round = 0; round < 20 && alive() > 0; round += 1) {
    await globalThis.gc({ type: 'major', execution: 'async' });
  }
  return alive();
}

for (const backend of BACKENDS) {
  describe(`a dropped session on ${backend}`, () => {
    const endings = {
      'a turn and its memory job': (session) => reply(session.fileName),
      'a pending call': (session) => calling(call('a', session.fileName)),
      'a failed turn': (session) => Promise.reject(new Error(session.fileName)),
    };
    for (const [ending, provide] of Object.entries(endings)) {
      it(`is collected after ${ending}, while its storage lives on`, async () => {
        const storage = newStorage({ backend });
        const references = [];
        while (references.length < COUNT) references.push(await useAndDrop(storage, provide));
        assert.equal(await survivorsOf(references), 0);
        assert.isTrue(storage.ready);
      });
    }
  });
}
