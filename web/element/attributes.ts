// The element's attributes, and how a property's value is written as one.

/** Those that choose the numbers. */
export const DATA_ATTRIBUTES = [
  'values',
  'shape',
  'src',
  'tensor',
  'generator',
  'seed',
  'shift',
  'outlier',
  'outliers',
  'outlier-kind',
] as const;

export const ATTRIBUTES = [
  ...DATA_ATTRIBUTES,
  'matrix',
  'schemes',
  'chosen',
  'views',
  'controls',
  'layer',
  'log',
  'inspect',
  'billions',
  'sort',
  'lesson',
  'setting',
  'lang',
  'theme',
] as const;

export type Attribute = (typeof ATTRIBUTES)[number];

/** An attribute that is absent or blank is left out. */
export type Attributes = Partial<Record<Attribute, string>>;

export const propertyOf = (name: Attribute): string => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());

const isList = (value: unknown): value is ArrayLike<unknown> =>
  typeof value === 'object' && value !== null && 'length' in value;

/** A list is joined by spaces, and a list of rows by semicolons. An empty list is not a blank, which means the default. */
export function toText(value: unknown): string {
  if (!isList(value)) return String(value);
  return value.length === 0 ? 'none' : Array.from(value, toText).join(isList(value[0]) ? '; ' : ' ');
}
