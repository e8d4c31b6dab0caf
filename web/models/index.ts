export { type ErrorCode, QuantscopeError } from '../core/errors.js';
export { analysisToCsv } from './analysis-csv.js';
export { parseAnalysis } from './analysis-json.js';
export type * from './analysis-types.js';
export { analyze } from './analyze.js';
export { open } from './open.js';
export type * from './plan-types.js';
export type * from './types.js';
export { type WriteOptions, write } from './write.js';
