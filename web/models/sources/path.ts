// Files on disk, under Node.

import { QuantscopeError } from '../../core/errors.js';
import type { ByteRange, Location } from './location.js';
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
  if (code === 'ENOENT' || code === 'ENOTDIR' || code === 'ENAMETOOLONG') {
    return new QuantscopeError('NOT_FOUND', `${path.slice(0, 500)}: no such file`, { cause: error });
  }
  return new QuantscopeError('IO', `${path} could not be read: ${message}`, { cause: error });
}

/** The paths in a folder, sorted, or undefined for anything else. */
export async function listFolder(path: string): Promise<string[] | undefined> {
  const fs = fileSystem();
  try {
    if (!(await fs.stat(path)).isDirectory()) return undefined;
    return (await fs.readdir(path)).sort().map((name) => fs.join(path, name));
  } catch (error) {
    throw failure(path, error);
  }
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
    const { size, mtimeMs } = await file.stat();
    if (size !== location.size || mtimeMs !== location.modified) throw changed();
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
      yield buffer.subarray(0, length);
    }
    spare = buffer;
  } catch (error) {
    throw failure(location.path, error);
  } finally {
    await file.close();
  }
}
