// Backing up many short chats, against the least that a browser must do: reading each file.
import { callerOf } from '../support/browser.js';
import { interleaved } from '../support/figures.js';

const CHATS = 500;

export async function measure(page) {
  const afterReload = (work) => () => page.reload().then(() => callerOf(page, 'backup')(work, CHATS));
  await afterReload('fill')();
  return interleaved({ ours: afterReload('backUp'), bare: afterReload('readFiles') }, 5);
}
