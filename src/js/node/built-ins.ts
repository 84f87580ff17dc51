// The parts of Node that the file system back end uses. They are looked up, so that the types need no Node.

interface FileHandle {
  read(bytes: Uint8Array, offset: number, length: number, position: number): Promise<{ bytesRead: number }>;
  write(bytes: Uint8Array, offset: number, length: number, position: number): Promise<{ bytesWritten: number }>;
  truncate(length: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

export interface Files {
  constants: Record<'O_RDWR' | 'O_CREAT' | 'O_EXCL' | 'O_NONBLOCK', number>;
  open(path: string, flags: string | number, mode?: number): Promise<FileHandle>;
  stat(path: string): Promise<{ size: number; mtimeMs: number; isFile(): boolean; isDirectory(): boolean }>;
  stat(path: string, options: { bigint: true }): Promise<{ dev: bigint; ino: bigint }>;
  readdir(path: string, options: { withFileTypes: true }): Promise<{ name: string; isDirectory(): boolean }[]>;
  mkdir(path: string, options: { recursive: true; mode: number }): Promise<string | undefined>;
  rename(from: string, to: string): Promise<void>;
  rm(path: string, options: { recursive: boolean }): Promise<void>;
  rmdir(path: string): Promise<void>;
}

interface Server {
  once(event: 'error', listener: (error: Error) => void): Server;
  listen(options: { path: string; exclusive: true }, listener: () => void): Server;
  unref(): void;
  close(listener: () => void): void;
}

interface BuiltIns {
  'node:fs/promises': Files;
  'node:net': { createServer(listener: (socket: { destroy(): void }) => void): Server };
  'node:path': { resolve(...parts: string[]): string; dirname(path: string): string };
  'node:url': { fileURLToPath(url: URL): string };
}

interface Process {
  platform: string;
  getBuiltinModule<Id extends keyof BuiltIns>(id: Id): BuiltIns[Id];
}

export function node(): Process {
  const { process } = globalThis as { process?: Process };
  if (!process?.getBuiltinModule)
    throw new Error("chatkeep/node needs Node 20.19 or later, or Electron's main process");
  return process;
}

export const codeOf = (error: unknown): unknown => (error as { code?: unknown }).code;
