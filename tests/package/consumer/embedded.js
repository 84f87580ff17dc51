import * as chatkeep from 'chatkeep';
import { showTurn } from './turn.js';

await showTurn(chatkeep, 'embedded');
