import { describe, it } from 'node:test';
import { fileSystem } from 'chatkeep/node';
import { conformance } from '../support/page/conformance.js';
import { mapBackend } from '../support/page/map-backend.js';
import { filesMentioning, newFolder } from './support/folders.js';

const folders = new Map();

function inNewFolder() {
  const folder = newFolder();
  const backend = fileSystem(folder);
  folders.set(backend, folder);
  return { backend };
}

conformance({ describe, it }, 'memory', { newPlace: () => ({ backend: 'memory' }), isLasting: false });
conformance({ describe, it }, "an app's back end", {
  newPlace: () => ({ backend: mapBackend() }),
  mentions: (_, { backend }, text) => backend.mentions(text),
});
conformance({ describe, it }, 'the file system', {
  newPlace: inNewFolder,
  mentions: (_, { backend }, text) => filesMentioning(folders.get(backend), text),
});
