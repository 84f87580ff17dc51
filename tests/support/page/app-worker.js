// An app that runs in a dedicated worker: it is told the package's URL, and reports a round trip.
import { roundTrip } from './round-trip.js';

// At the worst moment: Chromium never answers this call if the file's handle is collected meanwhile.
const { createSyncAccessHandle } = FileSystemFileHandle.prototype;
FileSystemFileHandle.prototype.createSyncAccessHandle = function () {
  queueMicrotask(() => queueMicrotask(globalThis.gc));
  return createSyncAccessHandle.call(this);
};

addEventListener('message', async ({ data: entry }) => {
  postMessage(await roundTrip(entry).catch((error) => error.stack));
});
