// What a file may claim, and the errors for one that is damaged or claims more. docs/files.md lists the limits.
import { QuantscopeError } from '../core/errors.js';

export { MAX_HEADER_BYTES, MAX_NESTING, MAX_TENSORS } from '../core/storage/header.js';

/** Values in all the arrays of a GGUF header. A vocabulary takes about four for each token. */
export const MAX_METADATA_VALUES = 16_000_000;
/** In one tensor: the core's own limit. */
export const MAX_VALUES = 2 ** 47;
export const MAX_SHARDS = 10_000;
export const MAX_TEXT_BYTES = 100_000_000;
export const MAX_TEXT_CELLS = 20_000_000;
/** Lines, or lists in JSON. */
export const MAX_TEXT_ROWS = 2_000_000;
/** In one object, unless they count up from 0 as those of a typed array do. */
export const MAX_TEXT_NAMES = 1_000_000;
export const MAX_TEXT_TENSORS = 200_000;
/** Of one compressed file in a zip archive. */
export const MAX_UNZIPPED_BYTES = 2 ** 34;
/** Instructions in a pickle. A tensor takes about 30. */
export const MAX_PICKLE_STEPS = 8_000_000;
/** Views and ties may make a PyTorch file's tensors this many times the size of their storage, or else 1 GiB. */
export const MAX_VIEW_GROWTH = 64;
export const MAX_VIEW_BYTES = 2 ** 30;
/** Of the stored bytes of a tensor that is not row-major, which are held in one array while it is read. */
export const MAX_STRIDED_BYTES = 2 ** 32 - 1;
/** In all the messages of an ONNX file. A node takes about ten. */
export const MAX_ONNX_FIELDS = 4_000_000;
/** Of one name or note in an ONNX file. */
export const MAX_ONNX_TEXT_BYTES = 1_000_000;
/** Of the tensors that an ONNX file stores as lists of integers, which are held in memory. */
export const MAX_ONNX_LISTED_BYTES = 2 ** 31 - 1;
/** From a server that ignores Range, so that the file has to be held whole. */
export const MAX_DOWNLOAD_BYTES = 2 ** 31;

export const damaged = (file: string, problem: string): QuantscopeError =>
  new QuantscopeError('INVALID_FILE', `${file}: ${problem}`);

export const unsupported = (file: string, problem: string): QuantscopeError =>
  new QuantscopeError('UNSUPPORTED', `${file}: ${problem}`);

export function checkLimit(file: string, count: number | bigint, limit: number, what: string): void {
  if (count > limit)
    throw new QuantscopeError('LIMIT_EXCEEDED', `${file}: ${count} ${what} is over the limit of ${limit}`);
}

/** A name from a file, whole, in a message. */
export const quoted = (name: string): string => JSON.stringify(name.length > 200 ? `${name.slice(0, 200)}…` : name);

/** The first few of a list, for a message. */
export const someOf = (items: readonly string[], most = 5): string =>
  items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '');
