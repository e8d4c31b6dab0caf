// Small models of seeded values.
import { sizeOf } from './arrays.js';
import { bytesOf, f32 } from './bytes.js';
import { gguf } from './gguf.js';
import { noise, uniform } from './random.js';
import { safetensors } from './safetensors.js';

/** Rows for a builder, from tensors by name: each a shape to fill with noise, or `{ shape, data, type }`. */
const rowsOf = (tensors, floatType) =>
  Object.entries(tensors).map(([name, spec], index) => {
    const { shape, data, type = floatType } = Array.isArray(spec) ? { shape: spec } : spec;
    return [name, type, shape, bytesOf(data ?? noise(sizeOf(shape), index + 1))];
  });

export const safetensorsFile = (tensors) => safetensors(rowsOf(tensors, 'F32'));

/** The default alignment gets no entry. */
export const ggufFile = (tensors, entries = [], alignment = 32) =>
  gguf(rowsOf(tensors, 0), entries, alignment === 32 ? {} : { alignment });

/** A row for `safetensors`. `change` may alter the values first. */
export function weight(name, shape, change = () => {}) {
  const values = uniform(sizeOf(shape), name.length);
  change(values);
  return [name, 'F32', shape, bytesOf(values)];
}

/** Matrices that take K formats, fall back once and fall back to fp16, and a tensor for each reason to keep one. */
export const mixedModel = () =>
  safetensors(
    [
      weight('wide', [12, 256]),
      weight('narrow', [9, 64]),
      weight('odd', [3, 5, 7]),
      weight('bias', [256]),
      weight('q_norm.weight', [2, 32]),
      ['ids', 'I32', [1, 3], bytesOf(Int32Array.of(1, 2, 3))],
      ['none', 'F32', [0, 32], f32([])],
    ],
    { format: 'pt' },
  );
