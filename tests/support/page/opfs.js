// OPFS as the browser shows it, so that checks of the disk do not go through the code under test.

export const uniqueApplicationId = () => `test-${crypto.randomUUID()}`;

export async function directoryAt(path, options) {
  let directory = await navigator.storage.getDirectory();
  for (const name of path.split('/').filter(Boolean)) {
    directory = await directory.getDirectoryHandle(name, options);
  }
  return directory;
}

export async function fileAt(path, options) {
  const slash = path.lastIndexOf('/');
  const directory = await directoryAt(path.slice(0, slash), options);
  return directory.getFileHandle(path.slice(slash + 1), options);
}

async function textOf(handle) {
  const bytes = await (await handle.getFile()).arrayBuffer();
  return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
}

/** A file's exact text, with any byte-order mark, or null if it is missing. */
export async function readText(path) {
  try {
    return await textOf(await fileAt(path));
  } catch (error) {
    if (error.name === 'NotFoundError') return null;
    throw error;
  }
}

export async function writeText(path, text) {
  const writable = await (await fileAt(path, { create: true })).createWritable();
  await writable.write(text);
  await writable.close();
}

/** The paths of all files, of any app, that have `text` in their name or content. */
export async function filesMentioning(text, path = '') {
  const found = [];
  for await (const [name, handle] of await directoryAt(path)) {
    const child = `${path}/${name}`;
    if (handle.kind === 'directory') found.push(...(await filesMentioning(text, child)));
    else if (name.includes(text) || (await textOf(handle)).includes(text)) found.push(child);
  }
  return found;
}
