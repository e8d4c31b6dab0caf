// Writes a file whole or not at all, and never over an input.
import { randomBytes } from 'node:crypto';
import { constants, createWriteStream, rmSync } from 'node:fs';
import { access, open, realpath, rename, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { QuantscopeError } from '../core/index.js';

export type Content = Iterable<string | Uint8Array> | AsyncIterable<Uint8Array>;

const STANDARD_OUTPUT = '-';

const statOf = (path: string) => stat(path, { bigint: true }).catch(() => undefined);

function cannotWrite(path: string, cause: unknown): QuantscopeError {
  if (cause instanceof QuantscopeError) return cause;
  // Node ends its messages with the call and the path, which here is that of the temporary file.
  const reason = (cause as Error).message.replace(/^E[A-Z]+: ([^,]+),.*/s, '$1');
  return new QuantscopeError('IO', `Cannot write ${path}: ${reason}`, { cause });
}

/** Where the file is or will be, once links are followed. */
const resolved = (path: string): Promise<string> =>
  realpath(path).catch(async () => join(await realpath(dirname(path)), basename(path)));

/** Refuses, before any work is done, outputs that are inputs under any name, or each other, or cannot be made. */
export async function checkOutputs(outputs: readonly string[], inputs: readonly string[]): Promise<void> {
  const inputStats = await Promise.all(inputs.map(statOf));
  const targets = new Set<string>();
  for (const path of outputs) {
    const refuse = (reason: string) => new QuantscopeError('IO', `Cannot write ${path}: ${reason}`);
    let target = path;
    if (path !== STANDARD_OUTPUT) {
      const stats = await statOf(path);
      if (stats?.isDirectory() || /[/\\]$/.test(path)) throw refuse('it is a folder');
      const same = inputStats.findIndex((input) => stats && input?.dev === stats.dev && input.ino === stats.ino);
      if (same >= 0) throw refuse(`it is the input ${inputs[same]}. Choose another output`);
      if (stats && !stats.isFile()) continue;
      try {
        target = await resolved(path);
        await access(dirname(target), constants.W_OK);
        if (stats) await access(target, constants.W_OK);
      } catch (error) {
        throw cannotWrite(path, error);
      }
    } else if (process.stdout.isTTY) throw refuse('standard output is a terminal. Name a file, or redirect it');
    if (targets.has(target)) throw refuse('it is named for two outputs');
    targets.add(target);
  }
}

async function replaceFile(target: string, content: Content, signal: AbortSignal): Promise<void> {
  const temporary = join(dirname(target), `.quantscope-${randomBytes(6).toString('hex')}.partial`);
  const discard = () => rmSync(temporary, { force: true });
  process.on('exit', discard);
  try {
    const before = await statOf(target);
    const file = await open(temporary, 'wx', before && Number(before.mode) & 0o777);
    try {
      for await (const piece of content) {
        signal.throwIfAborted();
        await file.writeFile(piece);
      }
      await file.sync();
    } finally {
      await file.close();
    }
    signal.throwIfAborted();
    await rename(temporary, target);
  } finally {
    discard();
    process.off('exit', discard);
  }
}

/** A file that is already there is replaced only once the new one is complete. `-` is standard output. */
export async function saveOutput(path: string, content: Content, signal: AbortSignal): Promise<void> {
  try {
    if (path === STANDARD_OUTPUT) await pipeline(content, process.stdout, { signal, end: false });
    // Renaming over a pipe or a device, such as /dev/null, would destroy it.
    else if ((await statOf(path))?.isFile() === false) await pipeline(content, createWriteStream(path), { signal });
    else await replaceFile(await resolved(path), content, signal);
  } catch (error) {
    throw cannotWrite(path, error);
  }
}
