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

/** Longer text is not tried as a number with marks in it, which would take memory for each of them. */
const LONGEST_WRITTEN = 2000;

/** A number as a spreadsheet shows it, given the decimal mark, or undefined. */
export function writtenNumber(cell: string, mark: DecimalMark): number | undefined {
  if (mark === '.' && PLAIN.test(cell)) return plainNumber(cell);
  if (cell.length > LONGEST_WRITTEN) return undefined;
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
  PLAIN.test(cell) || writtenNumber(cell, '.') !== undefined || writtenNumber(cell, ',') !== undefined;

export const isElision = (text: string): boolean => /^(\.{2,}|[…⋯⋮⋱])$/.test(text);

export const isWhole = (cell: string): boolean => /^[-+]?\d+$/.test(cell);

/** 0, 1, 2, … or 1, 2, 3, … */
export function isCounter(places: Uint32Array, cellAt: (place: number) => string): boolean {
  const start = places.length > 0 ? ['0', '1'].indexOf(cellAt(places[0] as number)) : -1;
  return start >= 0 && places.every((place, i) => cellAt(place) === `${start + i}`);
}

/** What a spreadsheet shows, and copies, where a column is too narrow for its number. */
export const isHashes = (cell: string): boolean => /^#{3,}$/.test(cell);

/** A spreadsheet's error, such as `#DIV/0!`, in any of its languages. */
export const isSheetError = (cell: string): boolean => /^#([¡¿]?[\p{L}/0]+[!?]|N\/?[ABDV]|Н\/Д)$/iu.test(cell);

export const isMissing = (cell: string): boolean =>
  /^(n\/?a|<na>|null|none|nil|[-?.])$/i.test(cell) || isSheetError(cell) || isHashes(cell);

const DATE_OR_TIME = /^\d{1,4}([-/.])\d{1,2}\1\d{2,4}|^\d{1,2}:\d\d/;

/** Text that can be a label or a title, as opposed to a number or a failed one, such as "1.2.3" or "N/A". */
export function isWords(cell: string): boolean {
  if (cell === '' || isNumber(cell) || isMissing(cell) || isElision(cell)) return false;
  return !/^[-+]?[.,]?\d/.test(cell) || /\p{L}{3}/u.test(cell) || DATE_OR_TIME.test(cell);
}

export const ELIDED =
  'values were left out ("...") when this was printed. Print with numpy.set_printoptions(threshold=sys.maxsize) ' +
  "or torch.set_printoptions(profile='full'), or save a .npy file";

/** The notice that goes with skipping any cells that hold numbers. */
export const HOW_TO_KEEP = 'To keep the numbers that were skipped, put "keep=numbers" on the first line.';

/** An error at a place in the text. The caller adds the file's name. */
export const faultAt = (place: string, problem: string): QuantscopeError =>
  new QuantscopeError('INVALID_FILE', `${place}: ${problem}`);

export function checkFits(value: number, place: () => string): number {
  if (Number.isFinite(Math.fround(value)) || !Number.isFinite(value)) return value;
  throw new QuantscopeError('OVERFLOW', `${place()}: the number is too large for f32`);
}
