// Matches a caller's pins to tensors.
import { isRecord } from '../../core/arguments.js';
import { inWords, QuantscopeError, wrongArgument } from '../../core/errors.js';
import { someOf } from '../limits.js';

/** `*` stands for any run of characters. Taking each part at its first place never needs backtracking. */
function matches(pattern: string, name: string): boolean {
  const [first = '', ...parts] = pattern.split('*');
  const last = parts.pop();
  if (last === undefined) return name === pattern;
  if (!name.startsWith(first)) return false;
  let position = first.length;
  for (const part of parts) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.slice(position).endsWith(last);
}

export function toPins(pins: unknown): [pattern: string, scheme: string][] {
  if (pins === undefined) return [];
  let pairs: unknown[] | undefined;
  if (Array.isArray(pins) || pins instanceof Map) pairs = [...pins];
  else if (isRecord(pins)) pairs = Object.entries(pins);
  const isPair = (pair: unknown): pair is [string, string] =>
    Array.isArray(pair) && pair.length === 2 && pair.every((item) => typeof item === 'string');
  if (pairs?.every(isPair)) return pairs;
  throw wrongArgument('pin', "schemes by pattern, such as { '*.attn_v.weight': 'q8_0' }", pins);
}

/**
 * For each tensor, the scheme of the first pin that matches it. A pattern that matches nothing is probably mistyped,
 * and is refused. A kept tensor is never pinned; a pattern that could pin nothing else gets a notice.
 */
export function applyPins(
  pins: unknown,
  tensors: readonly { name: string; kept: boolean }[],
): { schemes: (string | undefined)[]; notices: string[] } {
  const schemes: (string | undefined)[] = tensors.map(() => undefined);
  const notices: string[] = [];
  for (const [pattern, scheme] of toPins(pins)) {
    const matched = [...tensors.entries()].filter(([, { name }]) => matches(pattern, name));
    if (matched.length === 0) {
      const names = tensors.map(({ name }) => name);
      throw new QuantscopeError(
        'NOT_FOUND',
        `The pin ${inWords(pattern)} matches no tensor. A pattern covers the whole name, with * for any run of ` +
          `characters. The names are ${someOf(names)}`,
      );
    }
    const free = matched.filter(([index, { kept }]) => !kept && schemes[index] === undefined);
    for (const [index] of free) schemes[index] = scheme;
    if (free.length === 0) {
      notices.push(`The pin ${inWords(pattern)} changes nothing: its tensors are kept as stored, or pinned before it.`);
    }
  }
  return { schemes, notices };
}
