// The package's wasm is packed with LZMA. chatkeep.wasm is a small decoder with the engine in a section.

interface Unpacker {
  memory: WebAssembly.Memory;
  reserve(length: number): number;
  unpack(from: number, packed: number, to: number, size: number): boolean;
}

/** Where the header of LZMA has the size. */
const SIZE_AT = 5;

/** `instance` is of chatkeep.wasm, and is used once. */
export function unpack(packed: Uint8Array, instance: WebAssembly.Instance): Uint8Array<ArrayBuffer> {
  const { memory, reserve, unpack } = instance.exports as unknown as Unpacker;
  const size = new DataView(packed.buffer, packed.byteOffset).getUint32(SIZE_AT, true);
  const [from, to] = [reserve(packed.length), reserve(size)];
  new Uint8Array(memory.buffer).set(packed, from);
  if (!unpack(from, packed.length, to, size)) throw new Error('the wasm is damaged');
  return new Uint8Array(memory.buffer, to, size);
}

export function packedEngine(file: WebAssembly.Module): Uint8Array {
  const [packed] = WebAssembly.Module.customSections(file, 'packed');
  if (!packed) throw new Error('the wasm is not the chatkeep.wasm of this version of chatkeep');
  return new Uint8Array(packed);
}
