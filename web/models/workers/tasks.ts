// Everything that a worker can be asked to do.
import { encode } from './encode.js';
import { measure } from './measure.js';

export const tasks = { encode, measure };
