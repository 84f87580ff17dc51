// The little of Node that is used. It is looked up and not imported, so that bundlers never see it.

interface FileSystem {
  readFileSync(path: URL): BufferSource;
  promises: {
    readdir(path: string): Promise<string[]>;
    stat(path: string): Promise<{ isFile(): boolean }>;
    readFile(path: string): Promise<Uint8Array>;
    mkdir(path: string, options: { recursive: true }): Promise<unknown>;
    appendFile(path: string, text: string): Promise<void>;
  };
}

interface NodeProcess {
  env?: Record<string, string | undefined>;
  getBuiltinModule?(id: 'node:fs'): FileSystem;
}

export function nodeProcess(): NodeProcess | undefined {
  return (globalThis as { process?: NodeProcess }).process;
}

export function nodeFileSystem(): FileSystem | undefined {
  return nodeProcess()?.getBuiltinModule?.('node:fs');
}
