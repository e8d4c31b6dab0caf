// The `evaluate` command that `quantize` suggests.
import { stat } from 'node:fs/promises';
import { QuantscopeError } from '../../core/index.js';
import type { Inputs } from '../inputs.js';
import { loadRun } from './inputs.js';

/** A file's name as one word for a POSIX shell, which no program takes for an option. */
const asWord = (name: string) =>
  name.replace(/^-/, './-').replace(/^.*[^\w@%+=:,./-].*$/s, (word) => `'${word.replaceAll("'", "'\\''")}'`);

/** Undefined if the model cannot be run, or the output could not be read again. */
export async function evaluateCommand(
  files: readonly string[],
  { source, options: { signal } }: Inputs,
  output?: string,
): Promise<string | undefined> {
  if (files.length > 1 || output === undefined || output === '-') return undefined;
  if ((await stat(output).catch(() => undefined))?.isFile() === false) return undefined;
  try {
    await (await loadRun()).checkRunnable(source, [], { signal });
  } catch (error) {
    if (signal.aborted || !(error instanceof QuantscopeError)) throw error;
    return undefined;
  }
  return `quantscope evaluate ${[...files, output].map(asWord).join(' ')}`;
}
