import { restoreTurn } from './restore.js';

console.log(JSON.stringify(await restoreTurn('memory')));
