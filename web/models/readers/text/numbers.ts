// The ways in which people and programs write one number.
import { QuantscopeError } from '../../../core/errors.js';

export interface Parsed {
  name: string;
  shape: number[];
  values: Float32Array;
}

/** What a piece of text is read as. `notices` says what was skipped or assumed. */
export interface Reading {
  tensors: Parsed[];
  notices: string[];
}

const PLAIN = /^[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?$/i;
const SPECIAL = /^([-+]?)(?:np\.|torch\.|math\.)?(?:(nan)|inf(?:inity)?|∞)$/i;

/** A number as a program writes it, or undefined. A finite one never becomes infinite, so that it is seen as too large. */
export function plainNumber(text: string): number | undefined {
  if (PLAIN.test(text)) return Math.max(-Number.MAX_VALUE, Math.min(Number(text), Number.MAX_VALUE));
  const special = SPECIAL.exec(text);
  if (special) return special[2] ? Number.NaN : Number(`${special[1]}Infinity`);
  // Fortran writes D for the exponent, and C ends a float with f.
  const usual = text.replace(/(\d|\.)d(?=[-+]\d+$)/i, '$1e').replace(/(\.\d*|e[-+]?\d+)f$/i, '$1');
  return usual !== text && PLAIN.test(usual) ? plainNumber(usual) : undefined;
}

export type DecimalMark = '.' | ',';

const GROUPED: Record<DecimalMark, RegExp> = {
  '.': /^[-+]?[1-9]\d{0,2}(?:(?:[ '’]\d{3})+|(?:,\d{3})+|(?:,\d\d)+,\d{3})(?=\.\d*$|$)/,
  ',': /^[-+]?[1-9]\d{0,2}(?:(?:[ '’]\d{3})+|(?:\.\d{3})+)(?=,\d*$|$)/,
};

/** A number as a spreadsheet shows it, given the decimal mark, or undefined. */
export function writtenNumber(cell: string, mark: DecimalMark): number | undefined {
  if (mark === '.' && PLAIN.test(cell)) return plainNumber(cell);
  const percent = cell.endsWith('%');
  let text = (percent ? cell.slice(0, -1).trimEnd() : cell)
    .replace(/[\u00a0\u2009\u202f]/g, ' ')
    .replace(/^\(([\d.,]+)\)$|^([\d.,]+)-$/, '-$1$2')
    .replace(GROUPED[mark], (whole) => whole.replace(/[ '’.,]/g, ''));
  if (mark === ',') {
    if (/\d\.|\.\d/.test(text)) return undefined;
    text = text.replace(',', '.');
  }
  return plainNumber(percent ? `${text}e-2` : text);
}

export const isNumber = (cell: string): boolean =>
  writtenNumber(cell, '.') !== undefined || writtenNumber(cell, ',') !== undefined;

export const isElision = (text: string): boolean => /^(\.{2,}|[…⋯⋮⋱])$/.test(text);

export const ELIDED =
  'values were left out ("...") when this was printed. Print with numpy.set_printoptions(threshold=sys.maxsize) ' +
  "or torch.set_printoptions(profile='full'), or save a .npy file";

/** An error at a place in the text. The caller adds the file's name. */
export const faultAt = (place: string, problem: string): QuantscopeError =>
  new QuantscopeError('INVALID_FILE', `${place}: ${problem}`);

export function checkFits(value: number, place: () => string): number {
  if (Number.isFinite(Math.fround(value)) || !Number.isFinite(value)) return value;
  throw new QuantscopeError('OVERFLOW', `${place()}: the number is too large for f32`);
}
