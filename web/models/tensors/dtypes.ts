// What a tensor's stored type says about it.
import { sizeOf } from '../../core/arguments.js';
import { formatOf, storedType } from '../../core/format-table.js';
import type { StoredTensor } from './tensor.js';

/** The scheme that a tensor is stored in, so that `readQuantized` can give it. Integers, F64 and the like have none. */
export function storedScheme({ dtype, shape, saved, scale, unreadable }: StoredTensor): string | undefined {
  if (unreadable) return undefined;
  if (saved) return dtype;
  const { format, family } = storedType(dtype) ?? {};
  if (!format || family !== 'minifloat') return format;
  if (!scale) return `${format}:scale=none`;
  const [rows, columns] = scale.patch;
  const count = sizeOf(scale.tensor.shape);
  if (count === 1) return format;
  if (columns === shape.at(-1) && count === shape[0] && rows * columns * count === sizeOf(shape))
    return `${format}:axis=0`;
  if (rows === 1) return `${format}:block=${columns}`;
  return scale.period === shape.at(-2) ? `${format}:block=${rows}x${columns}` : undefined;
}

/** False for integers and booleans, which are indices and masks rather than weights. */
export const holdsReals = ({ dtype }: StoredTensor): boolean => storedType(dtype)?.family !== 'integer';

/** Whether the values have been through a quantizer: they are in blocks, in minifloats or in one of our schemes. */
export function isQuantized({ dtype, saved }: StoredTensor): boolean {
  const family = (saved ? formatOf(dtype) : storedType(dtype))?.family;
  return saved ? family !== 'cast' : family === 'gguf' || family === 'minifloat';
}
