// Files on disk, under Node.

import { QuantscopeError } from '../../core/errors.js';
import { type ByteRange, type Location, noSuchFile } from './location.js';
import { node } from './node.js';

type PathLocation = Extract<Location, { kind: 'path' }>;

export function fileSystem(): NonNullable<typeof node> {
  if (!node)
    throw new QuantscopeError('UNSUPPORTED', 'A path or a file: URL needs Node 20.16 or later. Pass a File or bytes');
  return node;
}

function failure(path: string, error: unknown): QuantscopeError {
  if (error instanceof QuantscopeError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT' || code === 'ENOTDIR' || code === 'ENAMETOOLONG') return noSuchFile(path, error);
  return new QuantscopeError('IO', `${path} could not be read: ${message}`, { cause: error });
}

/** `owner/name`, or an address on Hugging Face without its https://. */
const REPOSITORY = /^(?:(?:www\.)?(?:huggingface|hf)\.co\/(\w[\w.-]*\/[\w.-]+)(?:\/.*)?|(\w[\w.-]*\/\w[\w.-]*)\/?)$/;
const FILE_NAME = /\.(safetensors|gguf|pth?|ckpt|bin|np[yz]|[ct]sv|txt|jsonl?|dat|imatrix|onnx)$/i;

/** For what a user named, which may have been meant as a repository. */
function namedFailure(path: string, error: unknown): QuantscopeError {
  const found = failure(path, error);
  const [, addressed, bare] = REPOSITORY.exec(path) ?? [];
  const repository = addressed ?? (FILE_NAME.test(path) ? undefined : bare);
  if (found.code !== 'NOT_FOUND' || !repository) return found;
  const advice = `If it is a repository on Hugging Face, write hf:${repository}`;
  return new QuantscopeError('NOT_FOUND', `${found.message}. ${advice}`, { cause: error });
}

/** Deep enough for `snapshots/COMMIT/unet` in Hugging Face's cache, and no search of a whole disk. */
const MOST_DEPTH = 3;
const MOST_FOLDERS = 500;

/** The files in a folder and its nearer subfolders, through links too. Undefined for anything but a folder. */
export async function listFolder(top: string): Promise<string[] | undefined> {
  const fs = fileSystem();
  const stats = await fs.stat(top).catch((error) => Promise.reject(namedFailure(top, error)));
  if (!stats.isDirectory()) return undefined;
  const paths: string[] = [];
  const folders = [''];
  for (const folder of folders) {
    const entries = await fs
      .readdir(fs.join(top, folder), { withFileTypes: true })
      .catch((error) => (folder ? [] : Promise.reject(failure(top, error))));
    for (const entry of entries) {
      const path = folder + entry.name;
      // A broken link is listed, so that a missing model is not passed over.
      const kind = entry.isSymbolicLink() ? await fs.stat(fs.join(top, path)).catch(() => entry) : entry;
      if (!kind.isDirectory()) paths.push(path);
      else if (!/^\.|^node_modules$/.test(entry.name) && path.split('/').length <= MOST_DEPTH) {
        if (folders.length < MOST_FOLDERS) folders.push(`${path}/`);
      }
    }
  }
  return paths;
}

export async function locatePath(path: string): Promise<Location> {
  const fs = fileSystem();
  const stats = await fs.stat(path).catch((error) => Promise.reject(failure(path, error)));
  if (!stats.isFile()) {
    throw new QuantscopeError('IO', `${path} is not a regular file. Save the data to a file, or pass its bytes`);
  }
  return { kind: 'path', name: fs.basename(path), size: stats.size, path: fs.resolve(path), modified: stats.mtimeMs };
}

/** From the last read that ran to its end. Faulting in a new buffer for each small tensor costs more than reading it. */
let spare = new Uint8Array(0);

/** Every piece is a view of the same buffer. */
export async function* readPath(location: PathLocation, pieces: Iterable<ByteRange>): AsyncGenerator<Uint8Array> {
  const fs = fileSystem();
  const changed = () => new QuantscopeError('IO', `${location.path} has changed since it was opened. Open it again`);
  const file = await fs.open(location.path).catch((error) => Promise.reject(failure(location.path, error)));
  try {
    let buffer = spare;
    spare = new Uint8Array(0);
    for (const [offset, length] of pieces) {
      if (length > buffer.length) buffer = new Uint8Array(length);
      for (let filled = 0; filled < length; ) {
        // A worker may block, which keeps the bytes in its own core's cache. It still pauses to take its messages.
        const count = fs.isMainThread
          ? (await file.read(buffer, filled, length - filled, offset + filled)).bytesRead
          : await fs.setImmediate(fs.readSync(file.fd, buffer, filled, length - filled, offset + filled));
        if (count === 0) throw changed();
        filled += count;
      }
      // After each read, since the file can be overwritten while it is open, and any piece may be the last one used.
      const { size, mtimeMs } = fs.fstatSync(file.fd);
      if (size !== location.size || mtimeMs !== location.modified) throw changed();
      yield buffer.subarray(0, length);
    }
    spare = buffer;
  } catch (error) {
    throw failure(location.path, error);
  } finally {
    await file.close();
  }
}
