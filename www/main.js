import { Conversation } from './conversation.js';
import { element } from './elements.js';
import { pickModel } from './model-picker.js';
import { extendDraft, showTranscript, startDraft } from './transcript-view.js';

const composer = element('composer', HTMLFormElement);
const message = element('message', HTMLTextAreaElement);
const requireTool = element('require-tool', HTMLInputElement);
const send = element('send', HTMLButtonElement);
const stop = element('stop', HTMLButtonElement);
const newChat = element('new-chat', HTMLButtonElement);
const problem = element('problem', HTMLElement);

const conversation = new Conversation();
/** @type {AbortController | undefined} */
let runningTurn;
let clearing = false;

function updateControls() {
  const answering = runningTurn !== undefined;
  newChat.disabled = answering || clearing;
  send.disabled = answering || clearing || !conversation.hasModel;
  send.hidden = answering;
  stop.hidden = !answering;
}

/** @param {unknown} error */
function showProblem(error) {
  problem.textContent = error instanceof Error ? error.message : String(error);
}

async function showStoredChat() {
  showTranscript(await conversation.transcript());
}

/** @param {string} question */
async function ask(question) {
  const { signal } = (runningTurn = new AbortController());
  let questionSaved = false;
  problem.textContent = message.value = '';
  updateControls();
  startDraft(question);
  try {
    await conversation.ask(question, {
      requireTool: requireTool.checked,
      signal,
      onText: extendDraft,
      async onSaved() {
        questionSaved = true;
        requireTool.checked = false;
        await showStoredChat();
        startDraft();
      },
    });
  } catch (error) {
    if (!signal.aborted) showProblem(error);
    // A turn that fails leaves nothing in the chat, so the question goes back to its author.
    if (!questionSaved) message.value ||= question;
  }
  await showStoredChat().catch(showProblem);
  runningTurn = undefined;
  updateControls();
}

composer.addEventListener('submit', (event) => {
  event.preventDefault();
  message.focus();
  if (!send.disabled && message.value.trim()) ask(message.value);
});

message.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

stop.addEventListener('click', () => {
  runningTurn?.abort();
  message.focus();
});

newChat.addEventListener('click', async () => {
  if (!confirm('Delete this chat and start a new one?')) return;
  problem.textContent = '';
  clearing = true;
  updateControls();
  await conversation.clear().then(showStoredChat).catch(showProblem);
  clearing = false;
  updateControls();
  message.focus();
});

for (const example of element('examples', HTMLElement).querySelectorAll('button')) {
  example.addEventListener('click', () => {
    message.value = example.textContent;
    requireTool.checked = example.hasAttribute('data-needs-tool');
    composer.requestSubmit();
  });
}

await showStoredChat().catch(showProblem);
updateControls();
await pickModel((ai, contextWindow) => {
  conversation.useModel(ai, contextWindow);
  updateControls();
});
