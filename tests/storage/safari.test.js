import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'node:test';
import { enterCache, filesMentioning, hooks, writeText } from './support/safari.js';
import { ChatService, DBOPFS, defineTool } from 'chatkeep';
import { conformance } from '../support/page/conformance.js';
import { assertOpensWhole } from '../support/page/released-store.js';
import { chat, codeOf, newKey, say, serviceOn, sessionOn, textsOf } from '../support/page/stores.js';

let apps = 0;
const newPlace = () => ({ applicationId: `app${apps++}` });

/** Another page, with wasm and lost locks of its own, is out of reach here. So its turn is written as bytes. */
const ROWS =
  '{"role":"user","content":"One","timestamp":1}\n{"role":"assistant","content":"From another page","timestamp":2}\n';

function newGate() {
  const gate = {};
  gate.reached = new Promise((reached) => (gate.wait = () => new Promise((open) => reached(open))));
  return gate;
}

conformance({ describe, it }, "Safari's OPFS", {
  newPlace,
  mentions: ({ storagePath }, _, text) => filesMentioning(text, storagePath),
});

describe('in Safari', () => {
  for (const isSealed of [false, true]) {
    it(`a store of version 0.1 opens whole${isSealed ? ', sealed' : ''}`, async () => {
      const files = JSON.parse(readFileSync(new URL('../fixtures/released/store.json', import.meta.url), 'utf8'));
      const storage = await assertOpensWhole(files, writeText, {
        ...newPlace(),
        encryption: isSealed ? await newKey() : null,
      });
      assert.deepEqual(filesMentioning('scan', storage.storagePath), []);
    });
  }

  it("a write that resumes without its lock fails, and keeps another page's turns", async () => {
    const [storage, gate] = [new DBOPFS(newPlace()), newGate()];
    await storage.set('chats', 'a.jsonl', ROWS.split(/(?<=\n)/)[0]);
    const session = await sessionOn(storage, 'a.jsonl');
    hooks.beforeWrite = () => ((hooks.beforeWrite = undefined), gate.wait());
    const turn = codeOf(say(session, 'Left'));
    const resume = await gate.reached;
    enterCache();
    await writeText(`${storage.storagePath}/chats/a.jsonl`, ROWS);
    resume();
    assert.equal(await turn, 'AI_CHAT_TRANSACTION_SETTLED');
    await say(session, 'Back');
    assert.deepEqual(textsOf(await sessionOn(storage, 'a.jsonl')), ['One', 'From another page', 'Back', 're: Back']);
  });

  it('a turn whose lock was lost while its tool ran fails, and the chat goes on', async () => {
    const [storage, gate] = [new DBOPFS(newPlace()), newGate()];
    const service = await ChatService.create({
      chat,
      storage,
      chatFileName: 'a.jsonl',
      systemPromptDir: '',
      tools: [defineTool({ name: 'pay', execute: gate.wait })],
    });
    const turn = codeOf(say(service, 'pay'));
    const finish = await gate.reached;
    enterCache();
    await new Promise(setImmediate);
    finish('paid');
    assert.equal(await turn, 'AI_CHAT_TRANSACTION_SETTLED');
    await say(service, 'Back');
    assert.deepEqual(textsOf(await serviceOn(storage, 'a.jsonl')), ['pay', '', 'unknown', 'Back', 're: Back']);
  });
});
