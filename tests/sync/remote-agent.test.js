// A call that a remote agent holds for approval, on two devices.
import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { it } from 'node:test';
import { ChatService } from 'chatkeep';
import { uiMessageStream } from 'chatkeep/ai-sdk';
import { mapRemote } from '../support/page/map-remote.js';
import { eventually, textsOf } from '../support/page/stores.js';
import { serveSiteFor } from '../support/site.js';
import { device } from './support/device.js';

const ASKING = [
  { type: 'tool-input-available', toolCallId: 'c', toolName: 'pay', input: {} },
  { type: 'tool-approval-request', toolCallId: 'c', approvalId: 'a' },
];
const RUNNING = [
  { type: 'tool-output-available', toolCallId: 'c', output: 'paid' },
  { type: 'text-start', id: 't' },
  { type: 'text-delta', id: 't', delta: 'Done' },
  { type: 'text-end', id: 't' },
];

it('a call that a back end holds is sent to it once when both devices approve', { timeout: 60_000 }, async (test) => {
  let runs = 0;
  async function agent(request, response) {
    const isApproved = (await text(request)).includes('"approved":true');
    runs += isApproved;
    const chunks = [{ type: 'start' }, ...(isApproved ? RUNNING : ASKING), { type: 'finish' }];
    response.writeHead(200, { 'Content-Type': 'text/event-stream' });
    response.end(chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join(''));
  }
  const [url, objects] = [`${await serveSiteFor(test, { routes: { '/agent': agent } })}/agent`, new Map()];
  const devices = [await device(test, mapRemote(objects)), await device(test, mapRemote(objects))];
  const open = ({ storage }) => ChatService.create({ ai: uiMessageStream({ api: url }), storage, chatFileName: 'a' });
  const first = await open(devices[0]);
  await first.send({ text: 'Pay' });
  for (const { sync } of devices) await sync.now();
  const services = [first, await open(devices[1])];
  await Promise.all(services.map((service) => service.approve(service.pendingApprovals()[0].id)));
  await eventually(() => services.every((service) => textsOf(service).at(-1) === 'Done'));
  assert.equal(runs, 1);
});
