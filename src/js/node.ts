export { type FileSystemBackend, fileSystem } from './node/file-system.js';
export type * from './types/backend.js';
