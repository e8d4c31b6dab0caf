// Reads a command's flags. Each is declared once, for both parsing and help.
import { parseArgs } from 'node:util';
import { QuantscopeError } from '../core/index.js';
import { table } from './terminal.js';

export interface Flag {
  /** What the help calls its value. A flag without one is a switch. */
  value?: string;
  short?: string;
  multiple?: true;
  help: string;
}

type Flags = Record<string, Flag>;

export type Values<F extends Flags> = {
  [Name in keyof F]?: F[Name] extends { multiple: true } ? string[] : F[Name] extends { value: string } ? string : true;
};

export interface Command<F extends Flags = Flags> {
  summary: string;
  usage: readonly string[];
  /** Whole commands, without the program's name, by what they do. */
  examples: Readonly<Record<string, string>>;
  flags: F;
  run(files: string[], values: Values<F>, signal: AbortSignal): Promise<void>;
}

export const usageError = (message: string) => new QuantscopeError('INVALID_ARGUMENT', message);

const HELP: Flags = { help: { short: 'h', help: 'Show this help' } };

export function parseFlags<F extends Flags>(args: string[], declared: F) {
  const flags = new Map(Object.entries({ ...declared, ...HELP }));
  const options = Object.fromEntries(
    [...flags].map(([name, { value, short, multiple = false }]) => [
      name,
      { type: value ? ('string' as const) : ('boolean' as const), multiple, ...(short && { short }) },
    ]),
  );
  // Strict mode would keep the last of a repeated flag without a word, and its messages are for programmers.
  const { values, positionals, tokens } = parseArgs({ args, options, strict: false, tokens: true });
  const seen = new Set<string>();
  for (const token of tokens) {
    if (token.kind !== 'option') continue;
    const { name, rawName, value, inlineValue } = token;
    const flag = flags.get(name);
    if (!flag) throw usageError(`Unknown option ${rawName}`);
    if (!flag.value && value !== undefined) throw usageError(`${rawName} takes no value`);
    if (flag.value && (!value || (!inlineValue && /^-[-a-z]/i.test(value)))) {
      throw usageError(`${rawName} needs a value: ${flag.value}`);
    }
    if (seen.has(name) && flag.value && !flag.multiple) throw usageError(`${rawName} is given twice`);
    seen.add(name);
  }
  return { files: positionals, values: values as Values<F>, help: seen.has('help') };
}

export function helpFor({ summary, usage, examples, flags }: Command): string {
  const rows = Object.entries({ ...flags, ...HELP }).map(([name, { short, value = '', help }]) => [
    `  ${short ? `-${short},` : '   '} --${name} ${value}`,
    help,
  ]);
  const lines = usage.map((line) => `  quantscope ${line}\n`).join('');
  const shown = Object.entries(examples).map(([purpose, line]) => `  # ${purpose}\n  quantscope ${line}\n`);
  return `${summary}.\n\nUsage:\n${lines}\nOptions:\n${table(rows, [0, 1])}\nExamples:\n${shown.join('\n')}`;
}

/** Refuses more than one of these flags. */
export function checkExclusive(values: Record<string, unknown>, names: readonly string[]): void {
  const [first, second] = names.filter((name) => values[name] !== undefined);
  if (second) throw usageError(`--${first} and --${second} cannot be used together`);
}

export function toWhole(text: string | undefined, flag: string, least: number, most: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw usageError(`${flag} must be a whole number from ${least} to ${most}, but got ${JSON.stringify(text)}`);
}

/** `4GB` and `4G` are powers of 1000, and `4GiB` is a power of 1024. */
export function toByteCount(text: string, flag: string): number {
  const match = /^(\d*)(?:\.(\d+))?\s*(?:([kmgt])(i?))?b?$/i.exec(text.trim());
  const [, whole = '', decimals = '', unit, binary] = match ?? [];
  if (whole + decimals === '') {
    throw usageError(`${flag} must be a size such as 800MB, 4.5GB or 4GiB, but got ${JSON.stringify(text)}`);
  }
  const power = BigInt(unit ? ' kmgt'.indexOf(unit.toLowerCase()) : 0);
  // In integers, because 4.1 * 1e9 is 4099999999.9999995.
  return Number((BigInt(whole + decimals) * (binary ? 1024n : 1000n) ** power) / 10n ** BigInt(decimals.length));
}
