// Runs the tasks that ../remote.js hands out, one at a time.
import { address, post } from './post.js';
import * as tasks from './tasks.js';

const tab = address.search.slice(1);
for (let outcome; ;) {
  const { task, argument } = await post({ tab, outcome });
  try {
    outcome = { value: await tasks[task](argument) };
  } catch (error) {
    outcome = { failure: `${error} (${error.code})\n${error.stack}` };
  }
}
