// The files of a folder that was chosen or dropped. Only their names are read here.
import type { FileSource } from '../views/compute/protocol.js';
import { count } from '../views/number-text.js';

/** No model has so many, and listing a home folder would take minutes. */
const MOST_FILES = 10_000;

type Found = readonly [path: string, file: File];

/** Such as .git and .cache, which may hold a second copy of the weights. */
const isHidden = (name: string) => name.startsWith('.');

function toSource(found: Found[]): FileSource {
  found.sort(([a], [b]) => (a < b ? -1 : 1));
  return { kind: 'files', files: found.map(([, file]) => file), paths: found.map(([path]) => path) };
}

/** From an input with `webkitdirectory`. The folder itself may have any name. */
export function chosenFolder(files: readonly File[]): FileSource {
  const found = files.map((file): Found => [file.webkitRelativePath, file]);
  return toSource(found.filter(([path]) => !path.split('/').slice(1).some(isHidden)));
}

type Listed = readonly [path: string, entry: FileSystemFileEntry];

async function list(entry: FileSystemEntry, path: string, listed: Listed[]): Promise<void> {
  if (entry.isFile) {
    if (listed.push([path, entry as FileSystemFileEntry]) <= MOST_FILES) return;
    throw new Error(`It holds more than ${count(MOST_FILES)} files. Drop one model's folder`);
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // A reader gives about a hundred entries at a time.
  const next = () => new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
  for (let batch = await next(); batch.length > 0; batch = await next()) {
    for (const child of batch) if (!isHidden(child.name)) await list(child, `${path}/${child.name}`, listed);
  }
}

const find = ([path, entry]: Listed) =>
  new Promise<Found>((resolve, reject) =>
    entry.file(
      (file) => resolve([path, file]),
      (error) => reject(new Error(`${path}: ${error.message}`)),
    ),
  );

/** From a drop with at least one folder among its entries. */
export async function droppedFolder(entries: readonly FileSystemEntry[]): Promise<FileSource> {
  const listed: Listed[] = [];
  for (const entry of entries) await list(entry, entry.name, listed);
  if (listed.length === 0)
    throw new Error("It holds no files, or only links, as in Hugging Face's cache. Drop the links themselves");
  return toSource(await Promise.all(listed.map(find)));
}
