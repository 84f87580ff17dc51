import { ChatService, DBOPFS, init, openAICompatible } from './chatkeep/slim.js';
import { nativeFetch } from './native-fetch.js';

const [list, note, form, input, button] = ['ol', 'p', 'form', 'input', 'button'].map((name) =>
  document.querySelector(name),
);

await init();
const service = await ChatService.create({
  ai: openAICompatible({ baseURL: 'chat://localhost/', fetch: nativeFetch }),
  // WebKitGTK has no OPFS, so there this is IndexedDB.
  storage: new DBOPFS({ applicationId: 'webview-example', backend: 'auto' }),
  chatFileName: 'chat.jsonl',
  systemPrompt: 'Answer briefly.',
});

const item = ({ content }) => Object.assign(document.createElement('li'), { textContent: content });
function show() {
  const { messages, draft, status, error } = service.getSnapshot();
  list.replaceChildren(...[...messages, ...(draft ? [draft] : [])].map(item));
  note.textContent = error?.message ?? status;
}
service.subscribe(show);
show();

form.onsubmit = async (event) => {
  event.preventDefault();
  await service.chat().user(input.value);
  form.reset();
  await service.send();
};
button.disabled = false;
