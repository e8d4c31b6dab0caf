// Loading a part of the page when it is first needed.

/**
 * Gives a function that loads the part once. A browser may remember a failed import until the page is reloaded, so
 * none is tried while the site is out of reach. A site on this machine is within reach even offline.
 */
export function lazily<Part>(load: () => Promise<Part>): () => Promise<Part> {
  let part: Part | undefined;
  return async () => {
    if (!part && !navigator.onLine) await fetch(import.meta.url, { method: 'HEAD', cache: 'no-store' });
    part ??= await load();
    return part;
  };
}
