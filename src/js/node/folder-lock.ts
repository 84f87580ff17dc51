// Keeps other processes out of a folder. The system holds the lock, so it ends with the process however that ends.

import { codeOf, node } from './built-ins.js';

type Release = () => Promise<void>;

/** Node passes it on, and has no name for it. It is the same on macOS and the BSDs. */
const O_EXLOCK = 0x20;

/** Node has no `flock`. A name that only one process can listen on does the same, and leaves no file. */
function holdName(path: string): Promise<Release> {
  const server = node()
    .getBuiltinModule('node:net')
    .createServer((socket) => socket.destroy());
  return new Promise((resolve, reject) => {
    server.once('error', reject).listen({ path, exclusive: true }, () => {
      server.unref();
      resolve(() => new Promise((closed) => server.close(() => closed())));
    });
  });
}

async function holdFile(path: string): Promise<Release> {
  const files = node().getBuiltinModule('node:fs/promises');
  const { O_RDWR, O_CREAT, O_NONBLOCK } = files.constants;
  const file = await files.open(path, O_RDWR | O_CREAT | O_NONBLOCK | O_EXLOCK, 0o600);
  return () => file.close();
}

function hold(folder: string, id: string): Promise<Release> {
  const { platform } = node();
  if (platform === 'win32') return holdName(`\\\\.\\pipe\\chatkeep-${id}`);
  // At its full length, since versions of Node differ in whether they pad a shorter one.
  if (platform === 'linux' || platform === 'android') return holdName(`\0chatkeep-${id}`.padEnd(108, '-'));
  return holdFile(`${folder}/.lock`);
}

/** By the folder's id: this process's lock, and how many back ends share it. */
const held = new Map<string, { users: number; lock: Promise<Release> }>();

export async function lockFolder(folder: string, id: string): Promise<Release> {
  const shared = held.get(id) ?? { users: 0, lock: hold(folder, id) };
  held.set(id, shared);
  shared.users += 1;
  try {
    const release = await shared.lock;
    return async () => {
      if (--shared.users > 0) return;
      held.delete(id);
      await release();
    };
  } catch (cause) {
    held.delete(id);
    if (codeOf(cause) !== 'EADDRINUSE' && codeOf(cause) !== 'EAGAIN') throw cause;
    throw Object.assign(new Error(`another process or thread has ${folder} open; close it there first`, { cause }), {
      code: 'APP_DATA_IN_USE',
    });
  }
}
