import * as chatkeep from 'chatkeep/slim';
import { showTurn } from './turn.js';

await chatkeep.init();
await showTurn(chatkeep, 'slim');
