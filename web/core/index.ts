export { type ErrorCode, QuantscopeError } from './errors.js';
export type * from './types.js';
