import { BlobReader, BlobWriter, ZipReader, ZipWriter, configure } from 'zip';

configure({ useWebWorkers: false });

/** `files` has a Blob, a string or a JSON value for each path. */
export async function zipOf(files, options) {
  const zip = new ZipWriter(new BlobWriter(), options);
  for (const [path, content] of Object.entries(files)) {
    const isReady = content instanceof Blob || typeof content === 'string';
    await zip.add(path, new BlobReader(new Blob([isReady ? content : JSON.stringify(content)])));
  }
  return zip.close();
}

export async function unzip(blob) {
  const files = {};
  for (const entry of await new ZipReader(new BlobReader(blob)).getEntries())
    files[entry.filename] = await entry.getData(new BlobWriter());
  return files;
}

/** The zip, with its directory saying that every file unpacks to `size` bytes. */
export async function claimingSize(blob, size) {
  const view = new DataView(await blob.arrayBuffer());
  for (let at = 0; at < view.byteLength - 28; at++) {
    if (view.getUint32(at, true) === 0x02014b50) view.setUint32(at + 24, size, true);
  }
  return new Blob([view]);
}
