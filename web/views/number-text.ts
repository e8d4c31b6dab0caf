// Numbers as text. Both languages write digits the same way.

const minus = (text: string) => text.replace(/^-/, '−');
const grouped = new Intl.NumberFormat('en');

export const count = (value: number): string => grouped.format(value);

/** To `digits` significant digits, without trailing zeros. */
export function brief(value: number, digits = 3): string {
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return minus(size !== 0 && (size < 1e-4 || size >= 1e6) ? rounded.toExponential() : String(rounded));
}

/** For a column of figures: six decimals, or an exponent where those would give fewer than three digits. */
export function exact(value: number): string {
  const size = Math.abs(value);
  if (size === 0) return '0';
  return minus(size < 1e-4 || size >= 1e4 ? value.toExponential(3) : value.toFixed(6));
}

export const decimals = (value: number, places: number): string => minus(value.toFixed(places));

/** Only all is 100%, and only none is 0%. */
export function percent(share: number): string {
  if (share > 0.995 && share < 1) return '>99%';
  return `${Math.abs(share) < 0.01 ? brief(100 * share, 2) : decimals(100 * share, 0)}%`;
}

/** In powers of 1000. */
export function bytes(size: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  const rounded = Number(size.toPrecision(3));
  const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(rounded) / 3)));
  return `${brief(rounded / 1000 ** power)} ${units[power]}`;
}

export const shapeText = (shape: readonly number[]): string => shape.join(' × ') || '1';

/** A tensor as one matrix: its last axis across, and all others down. */
export const asMatrix = (shape: readonly number[]) => ({
  rows: shape.slice(0, -1).reduce((product, dim) => product * dim, 1),
  columns: shape.at(-1) ?? 1,
});
