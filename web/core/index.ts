export { type ErrorCode, QuantscopeError } from './errors.js';
export { type LoadOptions, load, type Quantscope } from './instance.js';
export type * from './matmul/types.js';
export type * from './types.js';
