/** Takes files that are dropped anywhere on the page. `hovering` says whether some are being held over it. */
export function watchDrops(hovering: (over: boolean) => void, dropped: (files: File[]) => void): void {
  const withFiles = (handle: (event: DragEvent) => void) => (event: DragEvent) => {
    if (!event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    handle(event);
  };
  // Entering a child comes before leaving its parent, so the count is 0 only outside the window.
  let depth = 0;
  const move = (to: number) => {
    depth = Math.max(0, to);
    hovering(depth > 0);
  };
  addEventListener(
    'dragenter',
    withFiles(() => move(depth + 1)),
  );
  addEventListener(
    'dragleave',
    withFiles(() => move(depth - 1)),
  );
  addEventListener(
    'dragover',
    withFiles(() => {}),
  );
  addEventListener(
    'drop',
    withFiles((event) => {
      move(0);
      const files = [...(event.dataTransfer?.files ?? [])];
      if (files.length > 0) dropped(files);
    }),
  );
}
