export { type ErrorCode, QuantscopeError } from '../core/errors.js';
export { open } from './open.js';
export type * from './plan-types.js';
export type * from './types.js';
