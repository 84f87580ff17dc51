import { assert } from 'chai';
import { ChatService, PersistentAIChatSession } from 'chatkeep';
import { openChat } from '../../support/page/chat.js';
import { rejects, throws } from '../../support/page/failures.js';
import { contents, say } from '../../support/page/messages.js';
import { interceptedStorage, newStorage } from '../../support/page/storage.js';
import { stub } from '../../support/page/stubs.js';
import { DONE, callEvent, event, inPieces, mockTransport, says } from '../../support/page/wire.js';

/** Collects each snapshot, and its JSON at the time. */
function watch({ subscribe, getSnapshot }) {
  const seen = [];
  const texts = [];
  subscribe(() => {
    seen.push(getSnapshot());
    texts.push(JSON.stringify(seen.at(-1)));
  });
  return { seen, texts };
}

/** Streams one turn. No snapshot may change after it was given out. */
async function draftsOf(events) {
  const { session } = await openChat({ ai: mockTransport([inPieces([...events, DONE])]).ai });
  const { seen, texts } = watch(session);
  await session.stream(say('Hi'));
  assert.deepEqual(
    seen.map((snapshot) => JSON.stringify(snapshot)),
    texts,
  );
  return seen.map(({ draft }) => draft).filter(Boolean);
}

const callIn = (pieces) => [callEvent('', { id: 'a', name: 'tide' }), ...pieces.map((piece) => callEvent(piece))];

describe('a snapshot', () => {
  it('goes from loading to idle, and is the same object until something changes', async () => {
    const { session: earlier, storage } = await openChat();
    await earlier.send(say('Hi'));
    const session = new PersistentAIChatSession({ chat: () => {}, storage, chatFileName: earlier.fileName });
    const { getSnapshot } = session;
    assert.deepEqual(getSnapshot(), {
      messages: [],
      status: 'loading',
      question: null,
      draft: null,
      pendingApprovals: [],
      retry: null,
      error: null,
    });
    assert.strictEqual(getSnapshot(), getSnapshot());
    const { seen } = watch(session);
    await session.ready();
    assert.strictEqual(seen.at(-1), getSnapshot());
    assert.deepInclude(getSnapshot(), { status: 'idle', messages: await session.transcript() });
  });

  it('changes once for the deltas of one read, in both front ends', async () => {
    const transport = () =>
      mockTransport([
        inPieces(
          [
            ['a', 'b'],
            ['c', 'd'],
          ]
            .map((read) => read.map((content) => event({ content })).join(''))
            .concat(DONE),
        ),
      ]).ai;
    const [{ session }, service] = [await openChat({ ai: transport() }), await ChatService.create({ ai: transport() })];
    const watched = [session, service].map(watch);
    await session.stream(say('Hi'));
    await service
      .chat()
      .user('Hi')
      .then(() => service.send());
    for (const { seen } of watched)
      assert.deepEqual(
        seen.flatMap(({ draft }) => draft?.content ?? []),
        ['ab', 'abcd'],
      );
  });

  it('has told of each delta by the time that onChunk hears it', async () => {
    const { session } = await openChat({
      ai: mockTransport([new Response(event({ content: 'a' }) + event({ content: 'b' }) + DONE)]).ai,
    });
    const [{ seen }, told] = [watch(session), []];
    await session.stream(say('Hi'), { onChunk: () => void told.push(seen.at(-1).draft.content) });
    assert.deepEqual(told, ['a', 'ab']);
  });

  it('follows a turn, and shares the messages that did not change', async () => {
    const events = [event({ reasoning: 'Hm' }), event({ content: 'a' }), event({ content: 'b' }), DONE];
    const { session } = await openChat({ ai: mockTransport([says('First'), inPieces(events)]).ai });
    await session.send(say('One'));
    const before = session.getSnapshot().messages;
    const { seen } = watch(session);
    await session.stream(say('Two'));
    assert.deepEqual(
      [...new Set(seen)].map(({ status, question, draft, messages }) => [
        status,
        question,
        draft?.reasoning,
        draft?.content,
        messages === before,
      ]),
      [
        ['waiting', 'Two', undefined, undefined, true],
        ['streaming', 'Two', 'Hm', '', true],
        ['streaming', 'Two', 'Hm', 'a', true],
        ['streaming', 'Two', 'Hm', 'ab', true],
        ['idle', null, undefined, undefined, false],
      ],
    );
    assert.deepEqual(seen.at(-1).messages, await session.transcript());
    assert.strictEqual(seen.at(-1).messages[1], before[1]);
  });

  it('never shows a reply twice or not at all, whenever it is read', async () => {
    const storage = newStorage();
    const chat = await openChat({ storage, ai: mockTransport([says('a')]).ai });
    // It shares the entity, so it hears of the rows before the turn has ended.
    const other = await PersistentAIChatSession.create({ chat: () => {}, chatEntity: chat.entity, memory: false });
    const counts = [];
    function look() {
      const { draft, messages } = chat.session.getSnapshot();
      counts.push([draft, ...messages].filter((shown) => shown?.content === 'a').length);
    }
    for (const session of [chat.session, other]) session.subscribe(look);
    storage.subscribeChanges(look);
    await chat.session.stream(say('Hi'));
    assert.match(counts.join(''), /^0+1{3,}$/);
  });

  it('holds the very error of a failed turn until the next, and none after an abort', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const { session } = await openChat({
      storage,
      ai: mockTransport([says('a'), new Response('', { status: 401 })]).ai,
    });
    const full = failNextWrite();
    await rejects(session.stream(say('Hi')), full);
    assert.deepInclude(session.getSnapshot(), { status: 'idle', draft: null, question: null, messages: [] });
    assert.strictEqual(session.getSnapshot().error, full);
    assert.strictEqual(await rejects(session.send(say('Hi')), 'AUTHENTICATION'), session.getSnapshot().error);
    await rejects(session.send({ ...say('Hi'), signal: AbortSignal.abort() }), 'ABORTED');
    assert.isNull(session.getSnapshot().error);
  });

  it('shows what the entity’s adders add, and drops what they could not write', async () => {
    const { storage, failNextWrite } = interceptedStorage();
    const { session, entity } = await openChat({ storage });
    const { seen } = watch(session);
    await entity.addUserMessage('Kept');
    assert.deepEqual(seen.at(-1).messages, await session.transcript());
    const full = failNextWrite();
    await rejects(entity.addUserMessage('Lost'), full);
    assert.deepEqual(contents(seen.at(-1).messages), ['Kept']);
  });
});

describe('a draft', () => {
  it('has arguments as far as they have arrived, and shares their finished parts', async () => {
    const drafts = await draftsOf(callIn(['{"mess', 'age":"Lo', 'w","at":[{"n":1', '2},{"ok":tr', 'ue}]}']));
    assert.deepEqual(
      drafts.map(({ toolCalls }) => toolCalls),
      [
        {},
        {},
        { message: 'Lo' },
        { message: 'Low', at: [{}] },
        { message: 'Low', at: [{ n: 12 }, {}] },
        { message: 'Low', at: [{ n: 12 }, { ok: true }] },
      ].map((args) => [{ id: 'a', name: 'tide', args }]),
    );
    const [before, after] = drafts.slice(-2).map(({ toolCalls }) => toolCalls[0].args.at[0]);
    assert.strictEqual(before, after);
  });

  it('takes __proto__ for a key like any other', async () => {
    const text = '{"message":"m","__proto__":{"__proto__":["x"],"polluted":"yes"},"constructor":{"prototype":1}}';
    const drafts = await draftsOf(callIn([...text]));
    for (const { toolCalls } of drafts) assert.strictEqual(Object.getPrototypeOf(toolCalls[0].args), Object.prototype);
    assert.equal(JSON.stringify(drafts.at(-1).toolCalls[0].args), text);
    assert.isUndefined({}.polluted);
  });

  it('never shows half an emoji', async () => {
    const text = ['a\ud83c', '\udf0a'].map((content) => event({ content }));
    const drafts = await draftsOf([...text, ...callIn(['{"message":"\ud83c', '\udf0a\\ud83c', '\\udf', '0a"}'])]);
    assert.deepEqual([...new Set(drafts.map(({ content }) => content))], ['a', 'a🌊']);
    assert.deepEqual(
      [...new Set(drafts.map(({ toolCalls }) => toolCalls[0]?.args.message))],
      [undefined, '', '🌊', '🌊🌊'],
    );
  });

  it('joins the halves that the app’s own provider gives', async () => {
    function provider({ onChunk }) {
      for (const half of ['\ud83c', '\udf0a']) onChunk(half, 'M-1', false);
      return '🌊';
    }
    const { session } = await openChat({ streams: true, replies: [provider] });
    const { seen } = watch(session);
    await session.stream(say('Hi'));
    assert.deepEqual(seen.map(({ draft }) => draft?.content).filter(Boolean), ['🌊']);
  });

  it('keeps interleaved calls apart, and leaves the one that did not grow as it was', async () => {
    const opening = (index, id) => callEvent('{"message":"', { index, id, name: 'tide' });
    const drafts = await draftsOf([opening(0, 'a'), opening(1, 'b'), callEvent('A"}'), callEvent('B"}', { index: 1 })]);
    assert.deepEqual(
      drafts.at(-1).toolCalls.map(({ id, args }) => id + args.message),
      ['aA', 'bB'],
    );
    assert.strictEqual(drafts.at(-1).toolCalls[0], drafts.at(-2).toolCalls[0]);
  });

  it('has an object for arguments that are something else', async () => {
    const { session } = await openChat({ ai: mockTransport([inPieces([...callIn(['[1,', '2]']), DONE])]).ai });
    const { seen } = watch(session);
    await rejects(session.stream(say('Hi')), 'INVALID_TOOL_CALL');
    assert.deepEqual(seen.at(-2).draft.toolCalls[0].args, {});
  });
});

describe('a listener', () => {
  it('must be a function, and is not called once it has unsubscribed', async () => {
    const { session } = await openChat();
    throws(() => session.subscribe({}), TypeError);
    const heard = [];
    session.subscribe(() => (heard.push('first'), stopSecond()));
    const stopSecond = session.subscribe(() => heard.push('second'));
    await session.send(say('Hi'));
    assert.deepEqual([...new Set(heard)], ['first']);
  });

  it('that throws is logged, and harms neither the turn nor the others', async () => {
    const logged = new Set();
    stub(console, 'error', (error) => logged.add(error));
    const thrown = new Error('mine');
    const { session } = await openChat({ ai: mockTransport([says('a')]).ai });
    session.subscribe(() => {
      throw thrown;
    });
    const { seen } = watch(session);
    await session.stream(say('Hi'));
    assert.deepEqual(contents(seen.at(-1).messages), ['Hi', 'a']);
    assert.deepEqual([...logged], [thrown]);
  });

  it('may read the session, add to it, and start the next turn once it is idle', async () => {
    const { session, entity } = await openChat({ ai: mockTransport([says('a'), says('b')]).ai });
    const reads = [];
    let added;
    let next;
    session.subscribe(() => {
      reads.push(session.history());
      const { status } = session.getSnapshot();
      if (status === 'streaming' && !added) {
        added = true;
        reads.push(entity.addUserMessage('Aside'));
      } else if (status === 'idle') next ??= session.stream(say('Two'));
    });
    await session.stream(say('One'));
    await Promise.all([next, ...reads]);
    assert.deepEqual(contents(session.getSnapshot().messages), ['Aside', 'One', 'a', 'Two', 'b']);
  });
});
