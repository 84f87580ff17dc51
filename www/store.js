import { DBOPFS } from 'chatkeep';
import { ChatLibrary } from 'chatkeep/library';

export const storage = new DBOPFS({ applicationId: 'chatkeep-demo', backend: 'auto' });
export const library = new ChatLibrary(storage);
