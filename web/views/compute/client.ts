// The one connection to the compute service that all views share.
import { wrap } from 'comlink';
import type { Answer } from './protocol.js';
import type { Service } from './service.js';

let connection: Promise<{ service: Service }> | undefined;

function startWorker(): Promise<{ service: Service }> {
  return new Promise((resolve, reject) => {
    const worker = new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
    worker.addEventListener('error', reject, { once: true });
    // Boxed, because a promise would ask the proxy for a `then`.
    worker.addEventListener('message', () => resolve({ service: wrap(worker) as unknown as Service }), { once: true });
  });
}

/**
 * Calls the service: in a worker, or on this thread where a worker is refused (a script from another origin, or a
 * policy against workers). It never rejects.
 */
export async function compute<T>(call: (service: Service) => Promise<Answer<T>>): Promise<Answer<T>> {
  connection ??= startWorker().catch(() => import('./service.js'));
  try {
    return await call((await connection).service);
  } catch (error) {
    const started = await connection?.catch(() => undefined);
    if (!started) connection = undefined;
    return { failure: { code: started ? 'INTERNAL' : 'NETWORK', message: String(error) } };
  }
}
