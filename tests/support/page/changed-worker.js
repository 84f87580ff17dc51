/** The address of the package's worker, which first runs `change` on its own globals. */
export function changedWorker(change) {
  const source = `(${change})(); importScripts('${location.origin}/dist/worker.js');`;
  return URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));
}

const refusal = (name) => `() => Promise.reject(new DOMException('refused', '${name}'))`;

export const WITHOUT_OPFS = changedWorker("() => Object.defineProperty(navigator, 'storage', { value: undefined })");
export const REFUSING_OPFS = changedWorker(`() => (navigator.storage.getDirectory = ${refusal('SecurityError')})`);
export const FAILING_OPFS = changedWorker(
  `() => (FileSystemFileHandle.prototype.move = ${refusal('NotSupportedError')})`,
);
