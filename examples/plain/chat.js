import { ChatService, openAICompatible } from 'chatkeep';

const [list, note, form, input, button] = ['ol', 'p', 'form', 'input', 'button'].map((name) =>
  document.querySelector(name),
);

const service = await ChatService.create({
  ai: openAICompatible({ baseURL: 'http://localhost:11434/v1', model: 'llama3.2' }),
  chatFileName: 'plain-example.jsonl',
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
