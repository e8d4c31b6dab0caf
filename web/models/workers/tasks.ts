// Everything that a worker can be asked to do.
import { checkFinite, encode, encodeStack } from './encode.js';
import { measure } from './measure.js';
import { measurePair } from './measure-pair.js';

export const tasks = { checkFinite, encodeStack, encode, measure, measurePair };
