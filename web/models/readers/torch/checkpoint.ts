// Joins the tensors that a pickle describes with their storages, and says what a list of them would hide.
import { sum } from '../../../core/arguments.js';
import { checkLimit, damaged, MAX_TENSORS, MAX_VIEW_BYTES, MAX_VIEW_GROWTH, quoted, someOf } from '../../limits.js';
import type { Extent } from '../../sources/location.js';
import type { Contents } from '../../tensors/contents.js';
import type { StoredTensor } from '../../tensors/tensor.js';
import { whyUnreadable } from '../safetensors.js';
import { SCALES_IN_ATTRIBUTES } from './attributes.js';
import type { View } from './views.js';
import type { Found } from './walk.js';

const inBytes = (count: number): string => `${count.toLocaleString('en')} bytes`;

/** The views in groups: those of one group span bytes in common, directly or through others. */
function overlapping(views: Found['views']): { names: string[]; spanned: number; listed: number }[] {
  const sorted = views.toSorted(([, a], [, b]) => (a.key === b.key ? a.offset - b.offset : a.key < b.key ? -1 : 1));
  const groups: { names: string[]; spanned: number; listed: number; key: string; start: number }[] = [];
  for (const [name, { key, offset, length, byteLength }] of sorted) {
    if (length === 0) continue;
    let group = groups.at(-1);
    if (group?.key !== key || offset >= group.start + group.spanned) {
      group = { names: [], spanned: 0, listed: 0, key, start: offset };
      groups.push(group);
    }
    group.names.push(quoted(name));
    group.spanned = Math.max(group.spanned, offset + length - group.start);
    group.listed += byteLength;
  }
  return groups;
}

/** Slices that only interleave, such as the columns of one matrix, add up to no more than they span. */
function explainSharing(views: Found['views'], file: string): string[] {
  const repeating = overlapping(views).filter(({ listed, spanned }) => listed > spanned);
  if (repeating.length === 0) return [];
  const extra = inBytes(sum(repeating.map(({ listed, spanned }) => listed - spanned)));
  const which = repeating.map(({ names }) => (names.length > 1 ? `(${someOf(names, 3)})` : (names[0] as string)));
  return [
    `Tensors in ${file} share or repeat stored values: ${someOf(which, 3)}. Each is listed, counted and written in ` +
      `full, so totals are ${extra} more than these tensors take in the file.`,
  ];
}

function explainOptimisers({ views, optimisers }: Found, file: string): string[] {
  const states = new Set(optimisers);
  // The name of such a tensor is the state's, then a parameter's number, then a key such as exp_avg.
  const held = views.filter(([name]) => states.has(name.split('.').slice(0, -2).join('.')));
  if (held.length === 0) return [];
  const size = inBytes(sum(held.map(([, { byteLength }]) => byteLength)));
  return [
    `The tensors under ${someOf([...states].map(quoted), 3)} in ${file} are an optimiser's state, not weights. ` +
      `Totals include their ${size}.`,
  ];
}

function place(name: string, view: View, storage: Extent | undefined, file: string): StoredTensor {
  const { key, dtype, shape, strides, offset, length, byteLength } = view;
  if (!storage) throw damaged(file, `the storage ${quoted(key)} of tensor ${quoted(name)} is missing`);
  if (!(offset + length <= storage.length)) {
    const problem = `reaches byte ${offset + length} of a storage that has ${storage.length}`;
    throw damaged(file, `tensor ${quoted(name)} ${problem}`);
  }
  const data = { location: storage.location, offset: storage.offset + offset, length };
  const tensor = { name, shape, dtype, byteLength, data, strides, unreadable: whyUnreadable(dtype) };
  if (!view.packed) return tensor;
  return { ...tensor, entry: tensor, unreadable: SCALES_IN_ATTRIBUTES, uncopyable: SCALES_IN_ATTRIBUTES };
}

function warnOfLoss({ lost }: Found, unused: number, file: string): string[] {
  if (lost.length === 0 && unused <= 0) return [];
  const size = unused > 0 ? ` (${inBytes(unused)})` : '';
  const which = lost.length > 0 ? `, such as ${someOf(lost, 3)}` : ', which are inside Python objects';
  return [
    `The written file will lack the tensors of ${file} that cannot be read${size}${which}. ` +
      'If the model needs them, save them as plain tensors first.',
  ];
}

/** `storages` has, by key, those that the views use. `storedBytes` is the size of all that the file has. */
export function toContents(
  found: Found,
  storages: ReadonlyMap<string, Extent>,
  { file, storedBytes, bigEndian }: { file: string; storedBytes: number; bigEndian?: boolean },
): Contents {
  const { views, skipped } = found;
  checkLimit(file, views.length, MAX_TENSORS, 'tensors');
  const tensors = views.map(([name, view]) => ({ ...place(name, view, storages.get(view.key), file), bigEndian }));
  // A view that repeats its values can be much larger than its storage, and one that skips them much slower.
  const touched = sum(views.map(([, { length, byteLength }]) => Math.max(length, byteLength)));
  const most = Math.max(MAX_VIEW_BYTES, MAX_VIEW_GROWTH * storedBytes);
  checkLimit(file, touched, most, `bytes in views of ${storedBytes} stored bytes`);
  const used = new Set(views.map(([, { key }]) => key));
  const transient = sum([...found.transient].map(([key, bytes]) => (used.has(key) ? 0 : bytes)));
  const unused = storedBytes - transient - sum([...used].map((key) => (storages.get(key) as Extent).length));
  const notices = [
    ...(tensors.length === 0 ? [`${file} holds no tensors that can be read.`] : []),
    ...[...skipped].map(([kind, names]) => `In ${file}, skipped ${kind}: ${someOf(names)}.`),
    ...(unused > 0 ? [`${inBytes(unused)} of tensor data in ${file} belong to nothing that is listed.`] : []),
    ...explainSharing(views, file),
    ...explainOptimisers(found, file),
  ];
  return { tensors, metadata: new Map(), notices, warnings: warnOfLoss(found, unused, file) };
}
