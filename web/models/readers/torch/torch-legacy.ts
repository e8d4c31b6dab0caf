// What torch.save wrote before PyTorch 1.6: five pickles, then each storage after its count of elements. The values
// are little-endian whichever machine wrote them.
import { checkLimit, damaged, MAX_HEADER_BYTES, quoted, unsupported } from '../../limits.js';
import type { Extent, Input } from '../../sources/location.js';
import { readBytes } from '../../sources/read.js';
import type { Contents } from '../../tensors/contents.js';
import { type Context, stemOf } from '../reader.js';
import { toContents } from './checkpoint.js';
import { type Pickle, parsePickle } from './pickle.js';
import { type Storage, storageOf } from './views.js';
import { findTensors } from './walk.js';

const VERSION = 1001;
const COUNT_BYTES = 8;
const FIRST_READ_BYTES = 2 ** 17;

type Pickles = [magic: Pickle, version: Pickle, system: Pickle, saved: Pickle, keys: Pickle];

/** Nothing states where the pickles end, so more of the file is read until they do. */
async function readPickles({ location, head }: Input, signal?: AbortSignal): Promise<Pickles> {
  const { name, size } = location;
  const pickles: Pickle[] = [];
  for (let bytes = head; pickles.length < 5; ) {
    const pickle = parsePickle(bytes, pickles.at(-1)?.end ?? 0, name);
    if (pickle) pickles.push(pickle);
    else if (bytes.length === size) throw damaged(name, 'truncated or damaged: it ends inside a pickle');
    else {
      checkLimit(name, bytes.length + 1, MAX_HEADER_BYTES, 'bytes of pickles');
      const length = Math.min(Math.max(FIRST_READ_BYTES, 8 * bytes.length), MAX_HEADER_BYTES, size);
      bytes = await readBytes(location, 0, length, signal);
    }
  }
  return pickles as Pickles;
}

export async function openTorchLegacy(input: Input, { signal }: Context): Promise<Contents> {
  const { location } = input;
  const { name: file, size } = location;
  const [, version, , saved, keys] = await readPickles(input, signal);
  if (version.value !== VERSION) throw unsupported(file, `only version ${VERSION} of PyTorch's older form can be read`);
  if (!Array.isArray(keys.value)) throw damaged(file, 'the list of storages is missing');

  const described = new Map<unknown, Storage>();
  for (const reference of saved.references) {
    const storage = storageOf(reference, file);
    if (storage && !described.has(storage.key)) described.set(storage.key, storage);
  }
  const storages = new Map<string, Extent>();
  let [at, storedBytes] = [keys.end, 0];
  for (const listed of keys.value) {
    const storage = described.get(listed);
    if (!storage || storages.has(storage.key)) throw damaged(file, 'the list of storages does not match the tensors');
    const { key, type, byteLength: length } = storage;
    if (length === undefined) throw unsupported(file, `the size of a ${quoted(type)} is unknown`);
    storages.set(key, { location, offset: at + COUNT_BYTES, length });
    at += COUNT_BYTES + length;
    storedBytes += length;
  }
  // Each storage is placed by the sizes of those before it, so one wrong size would shift the values of the rest.
  if (at !== size) {
    const problem = at > size ? 'truncated' : 'more than one saved object, or a damaged pickle';
    throw damaged(file, `${problem}: its storages end at byte ${at}, but it has ${size}`);
  }
  return toContents(findTensors(saved, file, stemOf(input)), storages, { file, storedBytes });
}
