import type { FileSource } from '../views/compute/protocol.js';

/** A drop's contents can be taken only while its event is handled, so nothing is awaited before that. */
async function sourceOf({ files, items }: DataTransfer): Promise<FileSource> {
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some(({ isDirectory }) => isDirectory)) return { kind: 'files', files: [...files] };
  return (await import('./folders.js')).droppedFolder(entries);
}

/** The event at the place of a drop. A box that takes the files for itself prevents its default. */
export type DropEvent = CustomEvent<Promise<FileSource>>;

/** Takes files and folders that are dropped anywhere on the page, unless a box there takes them. `hovering` says whether some are being held over it. */
export function watchDrops(hovering: (over: boolean) => void, dropped: (source: Promise<FileSource>) => void): void {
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
      if (!event.dataTransfer?.files.length) return;
      const detail = sourceOf(event.dataTransfer);
      const offer: DropEvent = new CustomEvent('files-dropped', { detail, bubbles: true, cancelable: true });
      if (event.target?.dispatchEvent(offer) !== false) dropped(detail);
      // The page reports a folder that cannot be listed, wherever it fell.
      else detail.catch(() => dropped(detail));
    }),
  );
}
