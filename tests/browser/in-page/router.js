import { assert } from 'chai';
import * as chatkeep from 'chatkeep';
import { openChat } from '../../support/page/chat.js';
import { assertFailure, rejects, throws } from '../../support/page/failures.js';
import { newGate } from '../../support/page/gate.js';
import { assistant, call, calling, completion, reply, say } from '../../support/page/messages.js';

const MESSAGE_REQUIRED = 'AI_TOOL_MESSAGE_REQUIRED';
const ARGS = '{"message":"m"}';
const INHERITED = ['constructor', 'toString', 'hasOwnProperty', '__proto__', '__defineGetter__'];

const to = (name, args = ARGS) => ({ function: { name, arguments: args } });
const responseWith = (...calls) => completion(assistant('', { tool_calls: calls }));

class Tools {
  #depth = 3;
  tide() {
    return this.#depth;
  }
}

for (const [form, router] of Object.entries({
  ToolCallRouter: chatkeep.ToolCallRouter,
  'the named export': chatkeep,
})) {
  describe(`parseArguments of ${form}`, () => {
    it('parses a string', () => {
      assert.deepEqual(router.parseArguments('{"message":" m ","n":[1]}'), { message: ' m ', n: [1] });
    });

    it('returns a given record itself, whatever else it holds', () => {
      const cyclic = { message: 'm', n: 1n };
      cyclic.self = cyclic;
      for (const record of [cyclic, Object.assign(Object.create(null), { message: 'm' })]) {
        assert.strictEqual(router.parseArguments(record), record);
      }
    });

    it('keeps __proto__ as a plain key', () => {
      const parsed = router.parseArguments('{"message":"m","__proto__":{"admin":true}}');
      assert.strictEqual(Object.getPrototypeOf(parsed), Object.prototype);
      assert.deepEqual(Object.keys(parsed), ['message', '__proto__']);
    });

    it('throws an uncoded error for bad JSON, naming the tool', () => {
      for (const text of ['', ' ', '{"message":', "{message:'m'}", `${ARGS} x`]) {
        assert.include(throws(() => router.parseArguments(text, 'tide'), Error).message, 'tide');
      }
    });

    it('needs a record with a text message', () => {
      const message = { message: 'm' };
      const values = [
        undefined,
        null,
        7,
        true,
        1n,
        Symbol('m'),
        Object.assign([], message),
        new Error('m'),
        Object.create(message),
        Object.assign(() => {}, message),
      ];
      const records = [{}, { message: '' }, { message: ' \n' }, { message: 7 }];
      const texts = ['null', '7', '[]', '{}', JSON.stringify(ARGS)];
      for (const value of [...values, ...records, ...texts])
        throws(() => router.parseArguments(value), MESSAGE_REQUIRED);
    });
  });

  describe(`handleResponse of ${form}`, () => {
    it("resolves one call's own value", async () => {
      const value = new Map();
      assert.strictEqual(await router.handleResponse(responseWith(to('tide')), { tide: () => value }), value);
    });

    it("routes a session's result", async () => {
      const { session } = await openChat({ replies: [calling(call('a', 'Port A'))] });
      const result = await session.send(say('Swim?'));
      assert.deepEqual(await router.handleResponse(result, { tide: (...args) => args }), [{ message: 'Port A' }]);
    });

    it('runs several calls one after another, whatever their id and type', async () => {
      const first = newGate();
      const started = [];
      const calls = [
        { ...to('first'), id: 7, type: 'other' },
        { ...to('second', { message: 'm' }), id: 7 },
      ];
      const routed = router.handleResponse(responseWith(...calls), {
        first,
        second: () => started.push('second') && 'two',
      });
      await first.reached;
      assert.isEmpty(started);
      first.open('one');
      assert.deepEqual(await routed, ['one', 'two']);
    });

    it('calls handlers as methods, also those of a class', async () => {
      assert.equal(await router.handleResponse(responseWith(to('tide')), new Tools()), 3);
    });

    it('rejects a response without calls', async () => {
      const responses = [
        undefined,
        null,
        7,
        {},
        { choices: [] },
        { choices: [null] },
        reply('Hi'),
        responseWith(),
        reply('', { tool_calls: { 0: to('tide'), length: 1 } }),
      ];
      for (const response of responses) await rejects(router.handleResponse(response, new Tools()), Error);
    });

    it('finds no handler on Object.prototype, but an own one of such a name', async () => {
      for (const name of INHERITED) {
        await rejects(router.handleResponse(responseWith(to(name)), {}), Error);
        assert.equal(await router.handleResponse(responseWith(to(name)), { [name]: () => 'own' }), 'own');
      }
      await rejects(router.handleResponse(responseWith(to('constructor')), new Tools()), Error);
    });

    const broken = new RangeError('broken');
    const failures = {
      'a call that is null': [null, Error],
      'a call without a name': [{ function: { arguments: ARGS } }, Error],
      'an unknown tool, before its arguments': [to('wind', '{}'), Error],
      'a handler that is no function': [to('text'), Error],
      'absent arguments': [{ function: { name: 'tide' } }, Error],
      'bad JSON': [to('tide', '{'), Error],
      'arguments without a message': [to('tide', '{}'), MESSAGE_REQUIRED],
      "a handler's own error": [to('fail'), broken],
    };
    for (const [what, [bad, expected]] of Object.entries(failures)) {
      it(`stops at ${what}, after the earlier calls`, async () => {
        let runs = 0;
        const handlers = { tide: () => (runs += 1), text: 'x', fail: () => Promise.reject(broken) };
        await rejects(router.handleResponse(responseWith(to('tide'), bad, to('tide')), handlers), expected);
        assert.equal(runs, 1);
      });
    }
  });

  describe(`handleStreamedCalls of ${form}`, () => {
    it('resolves nothing for no calls', async () => {
      assert.deepEqual(await router.handleStreamedCalls(), []);
      assert.deepEqual(await router.handleStreamedCalls({}), []);
    });

    it('rejects null, arrays and non-objects', async () => {
      for (const calls of [null, [], 'tide', 7]) await rejects(router.handleStreamedCalls(calls, new Tools()), Error);
    });

    it('starts all calls later and together, and resolves in key order', async () => {
      const [slow, quick] = [newGate(), newGate()];
      let started = false;
      const noteStart = () => {
        started = true;
        return slow();
      };
      const routed = router.handleStreamedCalls({ slow: ARGS, quick: { message: 'm' } }, { slow: noteStart, quick });
      assert.isFalse(started);
      await Promise.all([slow.reached, quick.reached]);
      quick.open('second');
      slow.open('first');
      assert.deepEqual(await routed, [
        { status: 'fulfilled', value: 'first' },
        { status: 'fulfilled', value: 'second' },
      ]);
    });

    it('settles each failure on its own', async () => {
      const broken = new RangeError('broken');
      const fail = () => {
        throw broken;
      };
      const handlers = Object.assign(new Tools(), { fail, badJson: fail, silent: fail });
      const calls = { wind: ARGS, toString: ARGS, badJson: '{', silent: {}, fail: ARGS, tide: ARGS };
      const outcomes = await router.handleStreamedCalls(calls, handlers);
      assert.deepEqual(outcomes.pop(), { status: 'fulfilled', value: 3 });
      for (const [index, expected] of [Error, Error, Error, MESSAGE_REQUIRED, broken].entries()) {
        assert.equal(outcomes[index].status, 'rejected');
        assertFailure(outcomes[index].reason, expected);
      }
    });

    it('takes only own enumerable keys', async () => {
      const calls = Object.create(
        { inherited: ARGS },
        { hidden: { value: ARGS }, tide: { value: ARGS, enumerable: true } },
      );
      assert.deepEqual(await router.handleStreamedCalls(calls, new Tools()), [{ status: 'fulfilled', value: 3 }]);
    });
  });
}
