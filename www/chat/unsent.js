// What was typed in a chat and is not stored in it yet. It lasts as long as the tab, reloads included.

/** @param {string} name */
export function unsent(name) {
  try {
    return sessionStorage.getItem(`unsent:${name}`) ?? '';
  } catch {
    return '';
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
export function keepUnsent(name, text) {
  try {
    if (text) sessionStorage.setItem(`unsent:${name}`, text);
    else sessionStorage.removeItem(`unsent:${name}`);
  } catch {
    // It is still in the composer.
  }
}
