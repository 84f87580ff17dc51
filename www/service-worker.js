// Serves the app's files from a copy, so that the app starts whatever its server does. Chats and requests to a model
// never pass through here.

const PREFIX = `chatkeep-demo ${self.registration.scope} `;
const LIST = new URL('files.json', location.href).href;
const LIVE = new URL('model.json', location.href).href;
/** A start waits this long for a newer version. If that takes longer to copy, the next start has it. */
const UPDATE_WAIT_MS = 3000;

/** A copy counts as whole once it has the list, since `addAll` stores all of its files or none. */
async function copyFiles() {
  /** @type {{ version: string, files: string[] }} */
  const { version, files } = await (await fetch(LIST, { cache: 'no-cache' })).json();
  const cacheName = PREFIX + version;
  if (await caches.match(LIST, { cacheName })) return;
  await (await caches.open(cacheName)).addAll([...files, LIST].map((url) => new Request(url, { cache: 'no-cache' })));
}

/** The names of the copies, oldest first. The first one is in use. */
const copies = async () => (await caches.keys()).filter((name) => name.startsWith(PREFIX));

/** A newer copy comes into use only when the app starts, so that a page's files are all of one version. */
async function useNewestCopy() {
  const names = await copies();
  const areWhole = await Promise.all(names.map((cacheName) => caches.match(LIST, { cacheName })));
  const newest = Math.max(areWhole.findLastIndex(Boolean), 0);
  await Promise.all(names.slice(0, newest).map((name) => caches.delete(name)));
}

/** @param {FetchEvent} event */
async function answer(event) {
  const { request } = event;
  if (request.mode === 'navigate') {
    const copied = copyFiles().catch(() => undefined);
    event.waitUntil(copied);
    await Promise.race([copied, new Promise((resolve) => setTimeout(resolve, UPDATE_WAIT_MS))]);
    await useNewestCopy();
  }
  const [cacheName] = await copies();
  const copy = cacheName && (await caches.match(request, { cacheName, ignoreSearch: true, ignoreVary: true }));
  return copy || fetch(request);
}

self.addEventListener('install', (event) =>
  event.waitUntil(
    copyFiles()
      .then(useNewestCopy)
      .then(() => self.skipWaiting()),
  ),
);

self.addEventListener('activate', (event) => {
  // Version 0.2 named its copies without their scope.
  const dropEarlier = async () => {
    for (const name of await caches.keys()) if (name.startsWith('chatkeep-demo-')) await caches.delete(name);
  };
  event.waitUntil(dropEarlier().then(() => self.clients.claim()));
});

self.addEventListener('fetch', (event) => {
  const { method, url } = event.request;
  if (method === 'GET' && url.startsWith(self.registration.scope) && url !== LIVE) event.respondWith(answer(event));
});
