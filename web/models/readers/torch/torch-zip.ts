// What torch.save has written since PyTorch 1.6, and TorchScript: a zip archive with a pickle, and a file for each storage.
import { checkLimit, damaged, MAX_HEADER_BYTES, quoted, someOf, unsupported } from '../../limits.js';
import type { Extent, Input } from '../../sources/location.js';
import { readBytes } from '../../sources/read.js';
import type { Contents } from '../../tensors/contents.js';
import { type Context, inBatches, stemOf } from '../reader.js';
import { locateMember, type Member } from '../zip.js';
import { toContents } from './checkpoint.js';
import { parsePickle } from './pickle.js';
import { type Found, findTensors } from './walk.js';

/** Each pickle has its storages in a folder of its name. TorchScript's code calls its constants CONSTANTS.c0 and so on. */
const PICKLES = [
  ['data', ''],
  ['constants', 'CONSTANTS'],
] as const;

export async function openTorchZip(input: Input, members: Member[], { signal }: Context): Promise<Contents> {
  const { location } = input;
  const file = location.name;
  const mains = members.map(({ name }) => name).filter((name) => /(^|\/)data\.pkl$/.test(name));
  if (mains.length > 1) {
    throw unsupported(
      file,
      `this zip archive holds several pickles, ${someOf(mains.map(quoted))}. Save each by itself`,
    );
  }
  const root = (mains[0] as string).slice(0, -'data.pkl'.length);
  const records = new Map(members.flatMap((m) => (m.name.startsWith(root) ? [[m.name.slice(root.length), m]] : [])));

  async function readRecord(name: string): Promise<Uint8Array | undefined> {
    const member = records.get(name);
    if (!member) return undefined;
    checkLimit(file, member.size, MAX_HEADER_BYTES, `bytes of ${name}`);
    const extent = await locateMember(location, member, signal);
    return readBytes(extent.location, extent.offset, extent.length, signal);
  }

  const order = new TextDecoder().decode(await readRecord('byteorder'));
  if (records.has('byteorder') && order !== 'little' && order !== 'big') {
    throw damaged(file, `the byte order ${quoted(order)} is neither "little" nor "big"`);
  }

  const found: Found = { views: [], skipped: new Map(), optimisers: [], lost: [], transient: new Map() };
  for (const [folder, prefix] of PICKLES) {
    const bytes = await readRecord(`${folder}.pkl`);
    if (!bytes) continue;
    const pickle = parsePickle(bytes, 0, file);
    if (!pickle) throw damaged(file, `truncated or damaged: ${folder}.pkl ends early`);
    const { views, skipped, optimisers, lost, transient } = findTensors(pickle, file, stemOf(input), prefix);
    for (const [name, view] of views) found.views.push([name, { ...view, key: `${folder}/${view.key}` }]);
    for (const [kind, names] of skipped) found.skipped.set(kind, (found.skipped.get(kind) ?? []).concat(names));
    found.optimisers = found.optimisers.concat(optimisers);
    found.lost = found.lost.concat(lost);
    for (const [key, bytes] of transient) found.transient.set(`${folder}/${key}`, bytes);
  }

  const keys = [...new Set(found.views.map(([, { key }]) => key))].filter((key) => records.has(key));
  const storages = await inBatches(keys, async (key): Promise<[string, Extent]> => {
    const extent = await locateMember(location, records.get(key) as Member, signal);
    // Messages about a tensor name the file, since a storage's number means nothing to its user.
    return [key, { ...extent, location: { ...extent.location, name: file } }];
  });
  const stored = [...records].filter(([name]) => PICKLES.some(([folder]) => name.startsWith(`${folder}/`)));
  const storedBytes = stored.reduce((sum, [, { size }]) => sum + size, 0);
  return toContents(found, new Map(storages), { file, storedBytes, bigEndian: order === 'big' });
}
