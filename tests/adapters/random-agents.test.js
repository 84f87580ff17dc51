// Random conversations with remote agents, each played to us and to the protocol's own client. What the two send
// back must agree in every request, and no tool may run twice.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { HttpAgent } from '@ag-ui/client';
import { AbstractChat, DefaultChatTransport } from 'ai';
import { ChatService, defineTool } from 'chatkeep';
import { agUI } from 'chatkeep/ag-ui';
import { uiMessageStream } from 'chatkeep/ai-sdk';
import { memory } from '../node/support/front-ends.js';
import { seeds } from '../node/support/random.js';
import { agUIServer, randomTurns, uiServer } from './support/random-agent.js';

const API = 'http://agent.test/chat';
const LAST = { question: 'The end', responses: [] };

/** Plays the turns to a service, which is often reloaded. `recover` goes on after a cut. Gives what ran here. */
async function playToUs(turns, ai, recover) {
  const [ran, storage] = [[], memory()];
  const tools = [defineTool({ name: 'client', execute: ({ id }) => (ran.push(id), `result of ${id}`) })];
  const open = () => ChatService.create({ ai, tools, storage, chatFileName: 'a.jsonl' });
  let service = await open();
  async function through(asking, reloads) {
    for (;;) {
      const error = await asking.then(
        () => undefined,
        (error) => error,
      );
      if (reloads) service = (service.dispose(), await open());
      if (!error) return;
      assert.equal(error.code, 'AI_CHAT_STREAM_CUT', error.message);
      asking = recover(service);
    }
  }
  for (const { question, reloads } of [...turns, LAST]) {
    await through(service.send({ text: question }), reloads);
    for (let held; (held = service.pendingApprovals()[0]);) {
      // The back end still replays the response that has ended.
      assert.equal((await service.resume()).message, null);
      await through(held.args.isApproved ? service.approve(held.id) : service.deny(held.id, 'No'), reloads);
    }
    assert.equal((await service.resume()).message, null);
  }
  service = (service.dispose(), await open());
  const stored = service.getSnapshot().messages;
  service.dispose();
  return { ran, stored };
}

function assertAgreement(turns, { ran, stored }, ours, theirs) {
  assert.deepEqual(ours.requests, theirs.requests);
  const steps = turns.flatMap(({ responses }) => responses).flatMap(({ steps }) => steps);
  const calls = steps.flatMap(({ calls }) => calls);
  const idsOf = (test) => calls.filter(test).map(({ id }) => id);
  assert.deepEqual(
    ran,
    idsOf(({ name }) => name === 'client'),
  );
  assert.deepEqual(
    ours.ran,
    idsOf(({ name, input }) => name === 'held' && input.isApproved),
  );
  const textOf = (role) =>
    stored
      .map((message) => (message.role === role ? message.content : ''))
      .join('')
      .replace(/\n/g, '');
  assert.deepEqual(
    [textOf('assistant'), textOf('reasoning'), stored.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id))],
    [
      steps.map(({ text }) => text).join('') + 'Bye',
      steps.map(({ reasoning }) => reasoning).join(''),
      idsOf(() => true),
    ],
  );
  assert.deepEqual(
    stored.filter(
      ({ interrupted, outcome }) => interrupted || (outcome && outcome !== 'denied' && outcome !== 'error'),
    ),
    [],
  );
}

class Chat extends AbstractChat {
  constructor(transport) {
    const state = {
      status: 'ready',
      messages: [],
      pushMessage: (message) => state.messages.push(structuredClone(message)),
      popMessage: () => state.messages.pop(),
      replaceMessage: (at, message) => (state.messages[at] = structuredClone(message)),
      snapshot: structuredClone,
    };
    super({ transport, state });
  }
}

async function playToUseChat(turns, server) {
  const chat = new Chat(new DefaultChatTransport({ api: API, fetch: server.fetch }));
  for (const { question } of [...turns, LAST]) {
    await chat.sendMessage({ text: question });
    while (server.wasCut) {
      // A reloaded page has only the messages that had ended.
      if (chat.lastMessage.role === 'assistant') chat.messages = chat.messages.slice(0, -1);
      await chat.resumeStream();
    }
    const open = () =>
      chat.lastMessage.parts.filter(({ state }) => ['input-available', 'approval-requested'].includes(state));
    while (open().length > 0) {
      for (const { toolCallId, input, approval } of open()) {
        if (approval)
          await chat.addToolApprovalResponse({
            id: approval.id,
            approved: input.isApproved,
            ...(!input.isApproved && { reason: 'No' }),
          });
        else await chat.addToolOutput({ tool: 'client', toolCallId, output: `result of ${toolCallId}` });
      }
      await chat.sendMessage();
    }
    assert.ifError(chat.error);
  }
}

async function playToHttpAgent(turns, server) {
  const agent = new HttpAgent({ url: API, fetch: server.fetch });
  async function run(resume) {
    const before = structuredClone(agent.messages);
    await agent.runAgent({ resume }).catch((error) => assert.ok(server.wasCut, error));
    if (server.wasCut) return (agent.setMessages(before), run(resume));
  }
  for (const [at, { question }] of [...turns, LAST].entries()) {
    agent.addMessage({ id: `q${at}`, role: 'user', content: question });
    await run();
    const isOpen = ({ id }) => !agent.messages.some(({ toolCallId }) => toolCallId === id);
    for (let open; (open = agent.messages.flatMap(({ toolCalls = [] }) => toolCalls).filter(isOpen)).length > 0;) {
      for (const { id } of open.filter((call) => call.function.name === 'client'))
        agent.addMessage({ id: `own-${id}`, role: 'tool', toolCallId: id, content: `result of ${id}` });
      const resume = agent.pendingInterrupts.map(({ id, toolCallId }) => {
        const approved = JSON.parse(open.find((call) => call.id === toolCallId).function.arguments).isApproved;
        return { interruptId: id, status: 'resolved', payload: { approved, ...(!approved && { reason: 'No' }) } };
      });
      await run(resume.length > 0 ? resume : undefined);
    }
  }
}

/** Runs `check` for each seed, and asserts that the seeds together have played each of these features. */
async function forEachSeed(features, check) {
  const played = new Set();
  for (const seed of seeds(150)) {
    try {
      for (const feature of await check(randomTurns(seed))) played.add(feature);
    } catch (error) {
      throw Object.assign(error, { message: `seed ${seed}: ${error.message}` });
    }
  }
  assert.deepEqual(
    features.filter((feature) => !played.has(feature)),
    [],
  );
}

describe('random conversations', () => {
  it("over the UI message stream agree with the AI SDK's chat", () =>
    forEachSeed(
      ['reset-step', 'tool-approval-request', 'tool-output-denied', 'cut', 'cut after an approval'],
      async (turns) => {
        // The SDK's chat loses the earlier steps of a message when it resumes a later response, so it is spared those cuts.
        const [ours, theirs] = [uiServer(turns), uiServer(turns, { cutsOnlyFirstResponses: true })];
        const ai = uiMessageStream({ api: API, fetch: ours.fetch });
        const outcome = await playToUs(turns, ai, (service) => service.resume());
        await playToUseChat(turns, theirs);
        assertAgreement(turns, outcome, ours, theirs);
        return ours.played;
      },
    ));

  it("over AG-UI agree with the protocol's HttpAgent", (test) => {
    test.mock.method(console, 'error', () => {});
    return forEachSeed(['interrupt', 'REASONING_ENCRYPTED_VALUE', 'cut'], async (turns) => {
      const [ours, theirs] = [agUIServer(turns), agUIServer(turns)];
      const outcome = await playToUs(turns, agUI({ url: API, fetch: ours.fetch }), (service) => service.retry());
      await playToHttpAgent(turns, theirs);
      assertAgreement(turns, outcome, ours, theirs);
      return ours.played;
    });
  });
});
