// A part of the page's service whose code loads with the first call to it.
import type { Answer } from '../views/compute/protocol.js';
import { answer } from '../views/compute/service.js';

type Methods = Record<string, (...given: never[]) => unknown>;

/** Calls one of the part's methods by name. */
export type LazyService<Part extends Methods> = <Name extends keyof Part>(
  name: Name,
  ...given: Parameters<Part[Name]>
) => Promise<Answer<Awaited<ReturnType<Part[Name]>>>>;

export function lazyService<Part extends Methods>(load: () => Promise<Part>): LazyService<Part> {
  const call = (name: keyof Part, ...given: never[]) => answer(async () => (await load())[name]?.(...given));
  return call as LazyService<Part>;
}
