// The package's wasm files unpack themselves: each is a small decoder with the real file in a section.

import { fromBase64 } from './base64.js';

interface Unpacker {
  memory: WebAssembly.Memory;
  reserve(length: number): number;
  unpack(from: number, packed: number, to: number, size: number): boolean;
}

/** Where the header of LZMA has the size. */
const SIZE_AT = 5;

export function unpack(file: WebAssembly.Module, { exports } = new WebAssembly.Instance(file)): Uint8Array<ArrayBuffer> {
  const [packed] = WebAssembly.Module.customSections(file, 'packed');
  if (!packed) throw new Error('the wasm is not the chatkeep.wasm of this version of chatkeep');
  const { memory, reserve, unpack } = exports as unknown as Unpacker;
  const size = new DataView(packed).getUint32(SIZE_AT, true);
  const [from, to] = [reserve(packed.byteLength), reserve(size)];
  new Uint8Array(memory.buffer).set(new Uint8Array(packed), from);
  if (!unpack(from, packed.byteLength, to, size)) throw new Error('the wasm is damaged');
  return new Uint8Array(memory.buffer, to, size);
}

export async function compilePacked(file: WebAssembly.Module): Promise<WebAssembly.Module> {
  return WebAssembly.compile(unpack(file, await WebAssembly.instantiate(file)));
}

export async function compileEmbedded(base64: string): Promise<WebAssembly.Module> {
  return compilePacked(await WebAssembly.compile(fromBase64(base64)));
}
