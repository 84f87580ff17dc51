// Stands in for WebLLM, which needs a GPU.
export async function CreateMLCEngine(_, { initProgressCallback }) {
  initProgressCallback({ progress: 1 });
  return globalThis.standInEngine;
}
