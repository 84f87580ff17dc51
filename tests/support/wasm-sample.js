import { readFileSync } from 'node:fs';
import { wasmOutput } from '../../scripts/build/wasm.js';

/** A stretch that is the same in the base64 of a feature's wasm, wherever that is embedded. */
export const sampleOf = (feature) => readFileSync(wasmOutput(feature).packed, 'base64').slice(50_000, 50_100);
