const READER_INPUT = ['wheel', 'pointerdown', 'touchstart', 'keydown', 'popstate'];

/**
 * Scrolls to a part of the container, and again whenever a result that arrives changes the container's height. That
 * ends with the reader's first move, or with a call of what is returned.
 */
export function holdInSight(container: HTMLElement, selector: string): () => void {
  const held = new AbortController();
  // An observer reports once at its start, after the next render.
  const sizes = new ResizeObserver(() => container.querySelector(selector)?.scrollIntoView());
  sizes.observe(container);
  const release = () => {
    sizes.disconnect();
    held.abort();
  };
  // A frame later, so that the event which led here does not end it.
  requestAnimationFrame(() => {
    for (const name of READER_INPUT) addEventListener(name, release, { signal: held.signal, passive: true });
  });
  return release;
}
