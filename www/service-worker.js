// Keeps a copy of the app's files, for when its server cannot be reached. Chats and requests to a model never pass through it.

const PREFIX = 'chatkeep-demo-';
const LIST = new URL('files.json', location.href).href;
const LIVE = new URL('model.json', location.href).href;

/** The old copy stays until the new one is whole, so offline the files are always of one version. */
async function copyFiles() {
  /** @type {{ version: string, files: string[] }} */
  const { version, files } = await (await fetch(LIST)).json();
  const name = PREFIX + version;
  if (await caches.match(LIST, { cacheName: name })) return;
  await (await caches.open(name)).addAll([...files, LIST]);
  for (const old of await caches.keys()) if (old.startsWith(PREFIX) && old !== name) await caches.delete(old);
}

self.addEventListener('install', (event) => event.waitUntil(copyFiles().then(() => self.skipWaiting())));
self.addEventListener('activate', (event) => event.waitUntil(self.clients.claim()));

self.addEventListener('fetch', (event) => {
  const { request } = event;
  if (request.method !== 'GET' || !request.url.startsWith(self.registration.scope) || request.url === LIVE) return;
  if (request.mode === 'navigate') event.waitUntil(copyFiles().catch(() => undefined));
  event.respondWith(
    fetch(request).catch(
      async () => (await caches.match(request, { ignoreSearch: true, ignoreVary: true })) ?? Response.error(),
    ),
  );
});
