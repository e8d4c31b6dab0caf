// Sends range requests straight to where an address redirects, since the redirecting server may ration them. The
// target is usually signed: it expires, and it may hold only for the range that was asked of the first server.
import type { ByteRange, Route } from './location.js';
import { checkStatus, Interruption, isRefusal, request, Throttled, type UseAnswer } from './request.js';

const MOST_REMEMBERED = 1024;
/** A worker gets a new copy of a route with each task. It keeps the first, so that what it learns lasts. */
const remembered = new Map<number, Route>();
const resolving = new WeakMap<Route, Promise<void>>();

function shared(route: Route): Route {
  if (!remembered.has(route.id)) remembered.set(route.id, route);
  if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.keys().next().value as number);
  return remembered.get(route.id) ?? route;
}

/**
 * Follows the redirect with no Range, for a target that holds for any range, and reads no body. Reads share one such
 * request. HEAD is only for a server that is known not to sign the method too.
 */
export function resolve(url: string, route: Route, signal?: AbortSignal, method?: 'HEAD'): Promise<void> {
  const pending =
    resolving.get(route) ??
    request({ url, method }, signal, async (response) => {
      if (response.status === 429) checkStatus(url, response);
      route.target = response.redirected ? response.url : undefined;
    })
      .catch((error) => {
        if (!(error instanceof Interruption) || error instanceof Throttled || signal?.aborted) throw error;
        // The fault shows again in the request that follows.
        route.target = undefined;
      })
      .finally(() => resolving.delete(route));
  resolving.set(route, pending);
  return pending;
}

const REFUSED = Symbol();

/** Asks the known target; if that refuses, a fresh one; and if that refuses too, `url` itself from then on. */
export async function requestRange<T>(
  url: string,
  copy: Route,
  [offset, length]: ByteRange,
  signal: AbortSignal | undefined,
  use: UseAnswer<T>,
): Promise<T> {
  const route = shared(copy);
  const range = `bytes=${offset}-${offset + length - 1}`;
  for (let fresh = false; route.target && !route.bound; fresh = true) {
    const { target } = route;
    let answered = false;
    try {
      const result = await request({ url, target, range }, signal, async (response, next) => {
        answered = response.ok;
        return isRefusal(response) && response.status !== 416 ? REFUSED : use(response, next);
      });
      if (result !== REFUSED) return result;
    } catch (error) {
      // A browser sees a refusal that has no CORS headers as no answer.
      if (answered || signal?.aborted || !(error instanceof Interruption) || error instanceof Throttled) throw error;
      if (fresh) {
        route.target = undefined;
        break;
      }
    }
    if (fresh) route.bound = true;
    else if (route.target === target) await resolve(url, route, signal);
  }
  return request({ url, range }, signal, (response, next) => {
    if (response.ok && response.redirected) route.target ??= response.url;
    return use(response, next);
  });
}
