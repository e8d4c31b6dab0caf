// The site's one connection to its service, which the page's views and its elements share.
import { wrap } from 'comlink';
import { createClient } from '../../views/compute/client.js';
import type { PageService } from './service.js';

function startWorker(): Promise<{ service: PageService }> {
  return new Promise((resolve, reject) => {
    const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
    worker.addEventListener('error', reject, { once: true });
    worker.addEventListener('message', () => resolve({ service: wrap(worker) as unknown as PageService }), {
      once: true,
    });
  });
}

/** In a worker, or on this thread where a worker is refused: a script from another origin, or a policy against workers. */
export const compute = createClient(() => startWorker().catch(() => import('./service.js')));
