// The names in a folder, be it on disk, chosen in a browser, or on Hugging Face.
import { hubPathOf } from './endpoint.js';
import { isHubAddress, pathOf } from './locate.js';
import type { Listing } from './location.js';
import { fileSystem, listFolder } from './path.js';

/** Undefined if the source is not a folder or a repository. */
export async function listingOf(source: unknown, signal?: AbortSignal): Promise<Listing | undefined> {
  const folder = pathOf(source);
  if (folder !== undefined) {
    const paths = await listFolder(folder);
    const join = (path: string) => fileSystem().join(folder, path);
    // A resolved path cannot be taken for an address.
    const sourceOf = (path: string) => fileSystem().resolve(join(path));
    return paths && { title: `The folder ${folder}`, paths, addressOf: join, sourceOf };
  }
  const text = typeof source === 'string' || source instanceof URL ? String(source) : '';
  if (!isHubAddress(text) && hubPathOf(text) === undefined) return undefined;
  return (await import('./hub.js')).listHub(text, signal);
}

/** Where a File lies in the folder that was chosen, with that folder's name first. Empty for any other source. */
export const relativePathOf = (source: unknown): string =>
  ((source as Partial<File> | undefined)?.webkitRelativePath ?? '').normalize();

/** Of Files that have a relative path. Its top is the deepest folder that holds them all. */
export function listingOfFiles(files: readonly unknown[]): Listing {
  const full = files.map(relativePathOf);
  let top = (full[0] ?? '').replace(/[^/]*$/, '');
  while (!full.every((path) => path.startsWith(top))) top = top.replace(/[^/]*\/$/, '');
  const byPath = new Map(full.map((path, i) => [path.slice(top.length), files[i]]));
  return {
    title: top ? `The folder ${top.slice(0, -1)}` : 'The selection',
    paths: [...byPath.keys()],
    addressOf: (path) => top + path,
    sourceOf: (path) => byPath.get(path.normalize()),
  };
}
