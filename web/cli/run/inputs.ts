// What `evaluate` and `calibrate` both read: the text, and how much of it to run.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { addAbortSignal, type Readable } from 'node:stream';
import { QuantscopeError } from '../../core/index.js';
import { toWhole, type Values } from '../arguments.js';
import { reasonOf } from '../output.js';
import { pipeReader } from '../pipes.js';

/** Only when it is needed, so that the other commands do not wait for it. */
export const loadRun = () => import('../../run/index.js');

export const TEXT_FLAGS = {
  text: { value: 'FILE', help: 'The text to run, or - for standard input (default: a bundled one)' },
  context: { value: 'N', help: "Tokens in a window (default: 512, or the model's context if that is less)" },
  windows: { value: 'N', help: 'The most windows to run (default: 8, or 16 to calibrate a small model)' },
} as const;

/** Millions of tokens. Only a text's start is run, and a pipe may never end. */
const MOST_BYTES = 2 ** 26;
const FEWEST_TOKENS = 6;

async function streamOf(path: string, signal: AbortSignal): Promise<Readable> {
  if (path === '-' || path === '/dev/stdin') return addAbortSignal(signal, process.stdin);
  return (await stat(path)).isFIFO() ? pipeReader(path, signal) : createReadStream(path, { signal });
}

async function readStart(path: string, signal: AbortSignal): Promise<Uint8Array> {
  const pieces: Buffer[] = [];
  let length = 0;
  try {
    for await (const piece of await streamOf(path, signal)) {
      pieces.push(piece);
      length += piece.length;
      if (length >= MOST_BYTES) break;
    }
  } catch (cause) {
    throw new QuantscopeError('IO', `Cannot read ${path}: ${reasonOf(cause)}`, { cause });
  }
  return Buffer.concat(pieces);
}

export async function textOptions(values: Values<typeof TEXT_FLAGS>, signal: AbortSignal) {
  return {
    context: toWhole(values.context, '--context', FEWEST_TOKENS, 2 ** 24),
    windows: toWhole(values.windows, '--windows', 1, 2 ** 24),
    text: values.text === undefined ? undefined : await readStart(values.text, signal),
  };
}
