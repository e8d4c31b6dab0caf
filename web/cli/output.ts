// Writes a file whole or not at all, and never over an input. All that goes to standard output passes through here.
import { randomBytes } from 'node:crypto';
import { constants, fstatSync, rmSync, writeFile } from 'node:fs';
import { access, open, realpath, rename, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Writable } from 'node:stream';
import { isatty } from 'node:tty';
import { promisify } from 'node:util';
import { QuantscopeError } from '../core/index.js';
import { openPipe } from './pipes.js';

export type Content = Iterable<string | Uint8Array> | AsyncIterable<Uint8Array>;

/** Takes all of a piece, or fails. */
type Sink = (piece: string | Uint8Array) => Promise<void>;

const STANDARD_OUTPUT = '-';

/** The reader of standard output has seen enough, as `head` does. */
export class OutputClosed extends Error {}

const statOf = (path: string) => stat(path, { bigint: true }).catch(() => undefined);

/** Node ends its messages with the call and the path, which may be that of a temporary file. */
export const reasonOf = (cause: unknown): string => (cause as Error).message.replace(/^E[A-Z]+: ([^,]+),.*/s, '$1');

function cannotWrite(path: string, cause: unknown): QuantscopeError {
  if (cause instanceof QuantscopeError) return cause;
  return new QuantscopeError('IO', `Cannot write ${path}: ${reasonOf(cause)}`, { cause });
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

async function pour(content: Content, sink: Sink, signal: AbortSignal): Promise<void> {
  for await (const piece of content) {
    signal.throwIfAborted();
    await sink(piece);
  }
}

/** A reader may never take the piece, so the signal ends the wait. */
function streamSink(stream: Writable, signal: AbortSignal): Sink {
  // The write's callback gets the same error.
  if (stream.listenerCount('error') === 0) stream.on('error', () => {});
  return (piece) =>
    new Promise((resolve, reject) => {
      signal.addEventListener('abort', reject);
      stream.write(piece, (error) => {
        signal.removeEventListener('abort', reject);
        if (error) reject(error);
        else resolve();
      });
    });
}

/** On a file or a device, `process.stdout` drops the rest of a short write, which is how a disk first shows it is full. */
function standardSink(signal: AbortSignal): Sink {
  const stats = fstatSync(1);
  const isFile = stats.isFile() || stats.isBlockDevice() || (stats.isCharacterDevice() && !isatty(1));
  return isFile ? (piece) => promisify(writeFile)(1, piece) : streamSink(process.stdout, signal);
}

async function writePipe(path: string, content: Content, signal: AbortSignal): Promise<void> {
  const pipe = await openPipe(path, signal);
  await pour(content, streamSink(pipe, signal), signal).finally(() => pipe.destroy());
}

async function writeDevice(path: string, content: Content, signal: AbortSignal): Promise<void> {
  const device = await open(path, 'w');
  await pour(content, (piece) => device.writeFile(piece), signal).finally(() => device.close());
}

async function replaceFile(target: string, content: Content, signal: AbortSignal): Promise<void> {
  const temporary = join(dirname(target), `.quantscope-${randomBytes(6).toString('hex')}.partial`);
  const discard = () => rmSync(temporary, { force: true });
  process.on('exit', discard);
  try {
    const before = await statOf(target);
    const file = await open(temporary, 'wx', before && Number(before.mode) & 0o777);
    try {
      await pour(content, (piece) => file.writeFile(piece), signal);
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
    if (path === STANDARD_OUTPUT) return await pour(content, standardSink(signal), signal);
    const stats = await statOf(path);
    if (!stats || stats.isFile()) await replaceFile(await resolved(path), content, signal);
    // Renaming over a pipe or a device, such as /dev/null, would destroy it.
    else await (stats.isFIFO() ? writePipe : writeDevice)(path, content, signal);
  } catch (error) {
    if (path !== STANDARD_OUTPUT) throw cannotWrite(path, error);
    throw (error as NodeJS.ErrnoException).code === 'EPIPE'
      ? new OutputClosed()
      : cannotWrite('to standard output', error);
  }
}

export const print = (text: string, signal: AbortSignal): Promise<void> => saveOutput(STANDARD_OUTPUT, [text], signal);
