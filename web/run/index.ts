export { type ErrorCode, QuantscopeError } from '../core/errors.js';
export { calibrate } from './calibrate.js';
export { checkRunnable, evaluate } from './evaluate.js';
export type * from './types.js';
export { estimateWork } from './work.js';
