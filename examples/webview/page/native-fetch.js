const listeners = new Map();
const tell = (command) => window.ipc.postMessage(JSON.stringify(command));
window.onNative = (report) => listeners.get(report.id)?.(report);

/** A `fetch` over IPC. The native side chooses the address and the model, and adds the key. */
export function nativeFetch(_url, { body, signal }) {
  const id = crypto.randomUUID();
  const { promise, resolve, reject } = Promise.withResolvers();
  let lines;
  const abort = () => listeners.delete(id) && tell({ type: 'abort', id });
  const stream = new ReadableStream({ start: (controller) => (lines = controller), cancel: abort });
  const fail = (error) => {
    abort();
    reject(error);
    lines.error(error);
  };

  listeners.set(id, ({ type, status, mime, text, error }) => {
    if (type === 'head') resolve(new Response(stream, { status, headers: { 'content-type': mime } }));
    else if (type === 'line') lines.enqueue(new TextEncoder().encode(`${text}\n`));
    else if (error) fail(new TypeError(error));
    else if (listeners.delete(id)) lines.close();
  });
  signal?.addEventListener('abort', () => fail(signal.reason));
  tell({ type: 'post', id, body });
  return promise;
}
