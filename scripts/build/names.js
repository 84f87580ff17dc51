// Gives a wasm file's imports and exports short names. The long ones are in the download three times: in
// the wasm, in its glue, and in the worker's copy of that.

const [IMPORTS, EXPORTS] = [2, 7];
const HEADER_BYTES = 8;

/**
 * @param {number} number
 * @returns {number[]} As LEB128.
 */
const encoded = (number) => (number < 0x80 ? [number] : [(number & 0x7f) | 0x80, ...encoded(number >>> 7)]);

/** @param {Buffer} bytes */
const withLength = (bytes) => Buffer.concat([Buffer.from(encoded(bytes.length)), bytes]);

/** @param {Buffer} bytes */
function readerOf(bytes) {
  let at = 0;
  /** @returns {number} */
  function number() {
    const byte = bytes.readUint8(at++);
    return byte < 0x80 ? byte : (byte & 0x7f) + 0x80 * number();
  }
  function sized() {
    const length = number();
    return bytes.subarray(at, (at += length));
  }
  return { number, sized, isDone: () => at === bytes.length };
}

/**
 * Each entry ends in a kind and an index, since wasm-bindgen imports only functions.
 * @param {Buffer} section
 * @param {boolean} hasModules
 * @param {(name: string) => string} rename
 */
function renamedEntries(section, hasModules, rename) {
  const read = readerOf(section);
  const parts = [Buffer.from(encoded(read.number()))];
  while (!read.isDone()) {
    if (hasModules) parts.push(withLength(read.sized()));
    parts.push(
      withLength(Buffer.from(rename(read.sized().toString()))),
      Buffer.from([read.number(), ...encoded(read.number())]),
    );
  }
  return Buffer.concat(parts);
}

/**
 * @param {Buffer} wasm
 * @param {string} glue
 */
export function withShortNames(wasm, glue) {
  /** @type {Map<string, string>} */
  const names = new Map();
  const shorten = (/** @type {string} */ name) =>
    names.set(name, names.get(name) ?? `_${names.size.toString(36)}`).get(name) ?? name;
  // The other imports are the exports of our own scripts.
  const ofImport = (/** @type {string} */ name) => (name.startsWith('__wb') ? shorten(name) : name);
  const ofExport = (/** @type {string} */ name) => (name === 'memory' ? name : shorten(`wasm.${name}`));

  const [read, sections] = [readerOf(wasm.subarray(HEADER_BYTES)), [wasm.subarray(0, HEADER_BYTES)]];
  while (!read.isDone()) {
    const [id, body] = [read.number(), read.sized()];
    const hasNames = id === IMPORTS || id === EXPORTS;
    sections.push(
      Buffer.from([id]),
      withLength(hasNames ? renamedEntries(body, id === IMPORTS, id === IMPORTS ? ofImport : ofExport) : body),
    );
  }
  const short = glue.replace(/\b(wasm\.)?\w+/g, (name, prefix = '') =>
    names.has(name) ? prefix + names.get(name) : name,
  );
  return { wasm: Buffer.concat(sections), glue: short };
}
