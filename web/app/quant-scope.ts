// The site's script for <quant-scope>. Its elements compute in the site's worker.
import { defineElement } from '../element/define.js';
import { createClient } from '../views/compute/client.js';
import { compute } from './compute/client.js';

// A page on another origin may not start that worker, and Firefox reports a security error if it tries.
const atHome = new URL(import.meta.url).origin === globalThis.location?.origin;
defineElement(atHome ? compute : createClient(() => import('./compute/service.js')));
