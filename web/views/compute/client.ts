// How a view calls a service, on whichever thread that runs. The page or the element hands each view its `Compute`.
import type { Answer } from './protocol.js';
import type { ViewService } from './service.js';

/** Makes one call to a service. It never rejects. */
export type Compute<Service = ViewService> = <T>(call: (service: Service) => Promise<Answer<T>>) => Promise<Answer<T>>;

/**
 * Connects on the first call, and again on the next one if that failed. The service is boxed, because a promise would
 * ask a worker's proxy for a `then`.
 */
export function createClient<Service>(connect: () => Promise<{ service: Service }>): Compute<Service> {
  let connection: Promise<{ service: Service }> | undefined;
  return async (call) => {
    connection ??= connect();
    try {
      return await call((await connection).service);
    } catch (error) {
      const started = await connection?.catch(() => undefined);
      if (!started) connection = undefined;
      return { failure: { code: started ? 'INTERNAL' : 'NETWORK', message: String(error) } };
    }
  };
}
