import { ChatService, DBOPFS, init } from 'chatkeep/slim';
import { openWith } from './chatkeep.js';

export const open = (...options) => init().then(() => openWith({ ChatService, DBOPFS }, ...options));
