// What a sample in the manual may take from the samples before it, or from the reader's app.
import type * as chatkeep from 'chatkeep';
import type * as libraries from 'chatkeep/library';
import type * as syncs from 'chatkeep/sync';

declare global {
  const ChatService: typeof chatkeep.ChatService;
  const defineTool: typeof chatkeep.defineTool;
  const file: File;
  const tools: chatkeep.Tool[];
  const ai: chatkeep.Transport;
  const library: libraries.ChatLibrary;
  const remote: syncs.Remote;
  const service: chatkeep.ChatService;
  const session: chatkeep.PersistentAIChatSession;
  const storage: chatkeep.DBOPFS;
  const stopButton: HTMLButtonElement;
  function render(...state: unknown[]): void;
}
