// Stands in for views/compute/client.ts in the build for bundlers. They disagree on how a dependency's worker and its
// lazy chunks are found, and some fail the whole build on one, so the service runs on the page's thread, in slices.
import type { compute as inWorker } from '../views/compute/client.js';
import { service } from '../views/compute/service.js';

export const compute: typeof inWorker = (call) => call(service);
