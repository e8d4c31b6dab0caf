/** What went wrong. A code keeps its meaning in every release; later releases may add codes. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'INVALID_SCHEME'
  | 'INVALID_SHAPE'
  | 'INVALID_DATA'
  | 'INVALID_FILE'
  | 'NON_FINITE'
  | 'OVERFLOW'
  | 'OUT_OF_MEMORY'
  | 'DISPOSED'
  | 'NOT_FOUND'
  | 'UNSUPPORTED'
  | 'LIMIT_EXCEEDED'
  | 'BUDGET_TOO_SMALL'
  | 'NETWORK'
  | 'IO'
  | 'ABORTED'
  | 'WASM_UNAVAILABLE'
  | 'INTERNAL';

/** Every failure in quantscope. The message names the cause and the place. */
export class QuantscopeError extends Error {
  override readonly name = 'QuantscopeError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/** Anything thrown, as a QuantscopeError. */
export function toQuantscopeError(error: unknown): QuantscopeError {
  if (error instanceof QuantscopeError) return error;
  const message = error instanceof Error ? error.message : String(error);
  // Engines refuse an array that is too large with a RangeError, each in its own words.
  if (error instanceof RangeError && /alloc|memory|array (buffer )?length|too large/i.test(message)) {
    return new QuantscopeError('OUT_OF_MEMORY', `Out of memory: ${message}`, { cause: error });
  }
  if (error instanceof TypeError && /detached/i.test(message)) {
    return new QuantscopeError('INVALID_ARGUMENT', 'An array is detached: its buffer was transferred elsewhere', {
      cause: error,
    });
  }
  return new QuantscopeError('INTERNAL', `Internal error: ${message}`, { cause: error });
}

/** A short description of a value, for the end of "…, but got". */
export function inWords(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === 'bigint') return `the BigInt ${value}`;
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const kind = Array.isArray(value) ? 'array' : Object.prototype.toString.call(value).slice(8, -1);
  return kind === 'Object' ? 'an object' : `${/^[aeio]/i.test(kind) ? 'an' : 'a'} ${kind}`;
}

/** The error for an argument of the wrong kind. */
export const wrongArgument = (what: string, expected: string, value: unknown): QuantscopeError =>
  new QuantscopeError('INVALID_ARGUMENT', `${what} must be ${expected}, but got ${inWords(value)}`);
