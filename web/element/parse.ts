// Reads one attribute. Text that is not valid is an error that names the attribute, never a silent default.
import { toChoice } from '../core/arguments.js';
import { wrongArgument } from '../core/errors.js';
import type { Limits } from '../views/compute/sources.js';
import type { Attribute, Attributes } from './attributes.js';

export const called = (name: Attribute) => `The attribute ${name}`;

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** NaN for anything but a decimal number. The minus sign may be the typographic one that the views print. */
export function toNumber(text: string): number {
  const plain = text.replaceAll('−', '-');
  return DECIMAL.test(plain) ? Number(plain) : Number.NaN;
}

export function readNumber(attributes: Attributes, name: Attribute, { min, max, step }: Limits): number | undefined {
  const text = attributes[name];
  if (text === undefined) return undefined;
  const value = toNumber(text);
  if (value >= min && value <= max && (step !== 1 || Number.isInteger(value))) return value;
  throw wrongArgument(called(name), `a ${step === 1 ? 'whole ' : ''}number from ${min} to ${max}`, text);
}

export function readChoice<T extends string>(attributes: Attributes, name: Attribute, choices: readonly T[]) {
  const text = attributes[name];
  return text === undefined ? undefined : toChoice(text, choices, called(name));
}

/** Words from `choices`, or else `all` or `none`. */
export function readChoices<T extends string>(attributes: Attributes, name: Attribute, choices: readonly T[]) {
  const text = attributes[name];
  if (text === 'all') return choices;
  if (text === 'none') return [];
  return text?.match(/[^\s,]+/g)?.map((word) => toChoice(word, choices, `Each word of the attribute ${name}`));
}
