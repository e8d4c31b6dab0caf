// 'quantscope/element'. Bundlers disagree on how a dependency's worker and its lazy chunks are found, and some fail the
// whole build on one, so here the service runs on the page's thread, in slices.
import { createClient } from '../views/compute/client.js';
import { defineElement } from './define.js';

defineElement(createClient(() => import('../views/compute/service.js')));
