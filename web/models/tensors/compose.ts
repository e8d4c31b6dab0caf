// Makes tensors from others, without reading them.
import { bytesOf } from '../../core/engine/jobs.js';
import { inMemory } from '../sources/location.js';
import type { StoredTensor, View } from './tensor.js';

export function constant(...values: number[]): StoredTensor {
  const bytes = bytesOf(Float32Array.from(values));
  const data = { location: inMemory('constant', bytes), offset: 0, length: bytes.length };
  return { name: 'constant', shape: [values.length], dtype: 'F32', byteLength: bytes.length, data };
}

/** The matrix must be stored one element at a time, not in blocks or as a view. */
export function transposed(matrix: StoredTensor): StoredTensor {
  const [rows = 0, columns = 0] = matrix.shape;
  return { ...matrix, shape: [columns, rows], strides: (matrix.strides ?? [columns, 1]).toReversed() };
}

export const viewOf = ({ name, data, byteLength }: StoredTensor, shape: readonly number[], view: View) =>
  ({ name, data, byteLength, shape, dtype: 'F32', view }) satisfies StoredTensor;

/** With `outer` and `inner` of 1, the order stays. The view may end before its source does. */
export const reordered = (
  source: StoredTensor,
  shape: readonly number[],
  outer: number,
  inner: number,
  run: number,
): StoredTensor => viewOf(source, shape, { kind: 'reordered', sources: [source], outer, inner, run });
