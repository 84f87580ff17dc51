import { explain } from './advice.js';
import { catalogue, titleOf } from './catalogue.js';
import { openService } from './chat/agent.js';
import { holdsWork, titleOfDraft } from './draft.js';
import { drafts } from './drafts.js';
import { lock } from './lock.js';
import { syncing } from './syncing.js';
import { trash } from './trash.js';

/** @param {string} name */
async function hasQueuedMessage(name) {
  if (!drafts.get(name).isInTurn || catalogue.find(name)?.kind !== 'service') return false;
  const service = await openService(name);
  const { queued } = service.getSnapshot();
  service.dispose();
  return queued.length > 0;
}

/** Drafts and queued messages do not sync, so erasing this browser's copy would lose them. */
async function checkNothingIsOnlyHere() {
  await catalogue.checkAllAtRest();
  await drafts.readAll();
  for (const name of drafts.names.filter((name) => !trash.has(name))) {
    const [chat, draft] = [catalogue.find(name), drafts.get(name)];
    const title = chat ? titleOf(chat) : titleOfDraft(draft);
    if (holdsWork(draft) || (await hasQueuedMessage(name)))
      throw new Error(`“${title}” has something that you have not sent. Send it or delete it first.`);
  }
}

/** Erases everything from this browser, but only once the bucket has it all. */
export async function signOut() {
  try {
    await checkNothingIsOnlyHere();
    await lock.eraseAll(async () => {
      // The other tabs have stored their last words by now.
      await checkNothingIsOnlyHere();
      for (const name of trash.names) await trash.erase(name);
      await syncing.finish();
    });
  } catch (error) {
    throw new Error(`You are still signed in. ${explain(error)}`, { cause: error });
  }
}
