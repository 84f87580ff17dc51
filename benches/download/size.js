import { readFileSync } from 'node:fs';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { inProject } from '../../scripts/paths.js';
import { bundled } from '../support/bundle.js';

export const gzipped = (bytes) => gzipSync(bytes, { level: 9 }).length;

export const brotlied = (bytes) => brotliCompressSync(bytes).length;

/** A bundler splits these off, and only an app that gives `encryption` or a `Backend` fetches them. */
const ON_DEMAND = ['./sealing-*', './custom-*'];

/** All that the minimal app on this front end fetches: its script, with the worker, and the wasm. */
export const filesOfApp = async (frontEnd) => [await bundled(`download/apps/${frontEnd}.js`, ON_DEMAND), readFileSync(inProject('dist/chatkeep.wasm'))];

export const total = (files, compress) => files.reduce((sum, file) => sum + compress(file), 0);
