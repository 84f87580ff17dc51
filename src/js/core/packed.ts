// The wasm that is embedded in the package's scripts is packed with LZMA, and so is a third smaller to download.

import { fromBase64 } from './base64.js';

interface Unpacker {
  memory: WebAssembly.Memory;
  reserve(length: number): number;
  unpack(from: number, packed: number, to: number, size: number): boolean;
}

/** Where the header of LZMA has the size. */
const SIZE_AT = 5;

/** Both are in base64. `unpacker` is a small wasm file, made from src/packer. */
export function unpack(base64: string, unpacker: string): Uint8Array<ArrayBuffer> {
  const [packed, instance] = [
    fromBase64(base64),
    new WebAssembly.Instance(new WebAssembly.Module(fromBase64(unpacker))),
  ];
  const { memory, reserve, unpack } = instance.exports as unknown as Unpacker;
  const size = new DataView(packed.buffer).getUint32(SIZE_AT, true);
  const [from, to] = [reserve(packed.length), reserve(size)];
  new Uint8Array(memory.buffer).set(packed, from);
  if (!unpack(from, packed.length, to, size)) throw new Error('the wasm is damaged');
  return new Uint8Array(memory.buffer, to, size);
}
