// Files that a release wrote. Every later one must open them, so neither they nor these checks may change.
import { assert } from 'chai';
import { assertGoesOn, openStoredChat } from '../../support/page/chat.js';
import { assistant, requested, untimed, user } from '../../support/page/messages.js';
import { assertServiceGoesOn, openStoredService } from '../../support/page/service.js';
import { mockTransport, says } from '../../support/page/wire.js';

async function fixture(name) {
  const response = await fetch(new URL(`../../fixtures/released/${name}`, import.meta.url));
  assert.isTrue(response.ok, name);
  return response.text();
}

describe("a released session's file", () => {
  it('opens unchanged, and goes on', async () => {
    const text = await fixture('session.jsonl');
    const chat = await openStoredChat(text);
    const pip = (content) => assistant(content, { name: 'Pip' });
    assert.deepEqual(untimed(await chat.session.transcript()), [
      user('Hi'),
      pip('Ahoy ⛵'),
      user('Swim?'),
      pip('One moment'),
      requested('Checking tides'),
      { ...requested('Low'), status: 'done' },
      pip('Wait an hour'),
    ]);
    assert.isEmpty(await chat.session.damage());
    assert.equal(await chat.file(), text);
    await assertGoesOn(chat);
  });
});

describe("a released service's file of version 1", () => {
  const START = ['The cabin', 'It is free', '', 'Booked cabin', 'Booked ⛵'];
  const open = async (options) =>
    openStoredService(await fixture('service-1.jsonl'), { tool: { needsApproval: true }, ...options });

  it('opens unchanged, with its draft as an interrupted reply, and goes on', async () => {
    const chat = await open();
    assert.deepEqual(chat.shown(), [...START, 'The suite', '', 'denied', 'Not booked', 'Thanks', 'You are…']);
    assert.isEmpty(chat.service.damage());
    assert.equal(await chat.file(), await fixture('service-1.jsonl'));
    await assertServiceGoesOn(chat);
    assert.isEmpty(chat.runs);
  });

  it('has the reply that was regenerated', async () => {
    const chat = await open();
    await chat.service.switchBranch(chat.service.branches(chat.idOf('Not booked'))[0]);
    assert.deepEqual(chat.shown(), [...START, 'The suite', '', 'denied', 'Left it']);
  });

  it('has an approval pending on the edited branch, and sends the echo back after it', async () => {
    const { ai, sent } = mockTransport([says('Done')]);
    const chat = await open({ ai });
    await chat.service.switchBranch(chat.service.branches(chat.idOf('The suite'))[1]);
    await chat.service.approve(chat.service.pendingApprovals()[0].id);
    assert.deepEqual(chat.shown(), [...START, 'The loft', '', 'Booked loft', 'Done']);

    const [, called] = sent[0].body.messages;
    assert.equal(called.reasoning_content, 'It is free');
    assert.deepEqual(called.tool_calls[0].extra_content, { google: { thought_signature: 'c2ln' } });
  });
});
