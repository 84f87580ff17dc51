import { ChatService, DBOPFS } from 'chatkeep';
import { openWith } from './chatkeep.js';

export const open = (...options) => openWith({ ChatService, DBOPFS }, ...options);
