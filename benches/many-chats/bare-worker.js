// Writes and flushes one file for each text, one after another.
self.onmessage = async ({ data: texts }) => {
  const folder = await (
    await navigator.storage.getDirectory()
  ).getDirectoryHandle(crypto.randomUUID(), { create: true });
  for (const [at, text] of texts.entries()) {
    const file = await folder.getFileHandle(`${at}.jsonl`, { create: true });
    const handle = await file.createSyncAccessHandle();
    handle.write(new TextEncoder().encode(text));
    handle.flush();
    handle.close();
  }
  self.postMessage(texts.length);
};
