// What a tensor's stored type says about it.
import { sizeOf } from '../../core/arguments.js';
import { elementBits, formatOf, isQuantizedType, storedType } from '../../core/format-table.js';
import type { StoredTensor } from './tensor.js';

/** The scheme that a tensor is stored in, so that `readQuantized` can give it. Integers, F64 and the like have none. */
export function storedScheme({ dtype, shape, saved, view, unreadable }: StoredTensor): string | undefined {
  if (unreadable) return undefined;
  if (saved) return dtype;
  const { format, family } = storedType(dtype) ?? {};
  if (!format || family !== 'minifloat') return format;
  if (!view) return `${format}:scale=none`;
  if (view.kind !== 'patches' || view.sources.length > 2 || view.sources[0].view) return undefined;
  const [rows, columns] = view.patch;
  const count = sizeOf(view.sources[1].shape);
  if (count === 1) return format;
  if (columns === shape.at(-1) && count === shape[0] && rows * columns * count === sizeOf(shape))
    return `${format}:axis=0`;
  if (rows === 1) return `${format}:block=${columns}`;
  return view.period === shape.at(-2) ? `${format}:block=${rows}x${columns}` : undefined;
}

/** False for integers and booleans, which are indices and masks rather than weights. */
export const holdsReals = ({ dtype }: StoredTensor): boolean => storedType(dtype)?.family !== 'integer';

/** Whether the values have been through a quantizer: they are packed, in blocks, in minifloats or in our schemes. */
export function isQuantized({ dtype, entry, scaleOf, unreadable, quantizedAs }: StoredTensor): boolean {
  if (quantizedAs) return true;
  if (scaleOf !== undefined) return false;
  return entry !== undefined || (isQuantizedType(dtype) && (!unreadable || storedType(dtype) !== undefined));
}

/** Whether the tensor holds codes in a packing that we do not know, so that its shape does not count its values. */
export const isUncounted = ({ entry, unreadable }: StoredTensor): boolean => Boolean(entry && unreadable);

export const quantizedTypes = (tensors: readonly StoredTensor[]): string[] => [
  ...new Set(tensors.filter(isQuantized).map(({ dtype, quantizedAs }) => quantizedAs ?? dtype)),
];

/** The width of one stored code, where that is known. */
export function codeBits({ dtype, view, entry, saved }: StoredTensor): number | undefined {
  if (view && entry) return view.kind === 'fields' ? view.bits : codeBits({ ...view.sources[0], entry });
  return elementBits(dtype) ?? formatOf(saved ? dtype : (storedType(dtype)?.format ?? ''))?.bits;
}
