import { DBOPFS } from 'chatkeep';
import { BACKEND } from './disk.js';
import { newGate } from './gate.js';
import { uniqueApplicationId } from './opfs.js';

export const BACKENDS = ['opfs', 'indexeddb', 'memory'];

/** Starts every row of a turn but the last. */
export const MARKER = ' \t \t';

export function newStorage(options) {
  return new DBOPFS({ applicationId: uniqueApplicationId(), backend: BACKEND, ...options });
}

/** A real store whose next write can be failed or held. */
export function interceptedStorage() {
  const storage = newStorage();
  const set = storage.set.bind(storage);
  const obstacles = [];
  storage.set = async (...args) => {
    await obstacles.shift()?.();
    return set(...args);
  };
  return {
    storage,
    failNextWrite() {
      const error = new Error('the disk is full');
      obstacles.push(() => Promise.reject(error));
      return error;
    },
    holdNextWrite() {
      const gate = newGate();
      obstacles.push(gate);
      return gate;
    },
  };
}
