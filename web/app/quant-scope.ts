// The site's script for <quant-scope>. Its elements compute in the site's worker.
import { defineElement } from '../element/define.js';
import { compute } from './compute/client.js';

defineElement(compute);
