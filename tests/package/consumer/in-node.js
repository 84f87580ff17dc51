import { readFile } from 'node:fs/promises';
import { holdTurn } from './turn.js';

const entry = process.argv[2];
const chatkeep = await import(entry);
if (entry === 'chatkeep/slim')
  await chatkeep.init(await readFile(new URL(import.meta.resolve('chatkeep/chatkeep.wasm'))));

const storage = new chatkeep.DBOPFS({ backend: 'memory' });
console.log(JSON.stringify([await holdTurn(chatkeep, storage), await holdTurn(chatkeep, storage)]));
