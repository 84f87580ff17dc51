// Goes on with a store that a release has written, in a page and in Node.
import { mapRemote } from './map-remote.js';
import { runs, view } from './used-store.js';

/** `open(backend)` opens the recorded store, or with a back end a new one. `objects` are what its remote had. */
export async function goOn(open, objects) {
  const store = await open();
  const [before, remote] = [await view(store), objects && mapRemote(new Map(objects))];
  const [service, session, sync] = [await store.service(), await store.session(), remote && (await store.sync(remote))];
  runs.length = 0;
  for (const { id } of service.pendingApprovals()) await service.approve(id);
  // A call that has been synced waits for its claim.
  while (sync && service.getSnapshot().status !== 'idle') await sync.now();
  await service.send({ text: 'And now?' });
  await session.send({ message: { content: 'Still there?' } });
  await session.settleMemory();
  await sync?.now();
  await sync?.stop();
  const outcome = { before, runs, after: await view(await open()) };
  if (!remote) return outcome;

  const device = await open('memory');
  const other = await device.sync(remote);
  await other.now();
  await other.stop();
  return { ...outcome, elsewhere: await view(device) };
}
