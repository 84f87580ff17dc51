// What passes between a page and its storage worker.

export type WorkerTask =
  | { module: WebAssembly.Module }
  | { path: string; at: number; bytes: Uint8Array<ArrayBuffer> };

export interface WorkerRequest {
  id: number;
  task: WorkerTask;
}

export interface WorkerReply {
  id: number;
  /** As plain fields, since not every engine can clone an error. */
  failure?: { name: string; message: string };
}
