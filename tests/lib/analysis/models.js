// Small models for the tests of analysing and writing.
import { join } from 'node:path';
import { open, write } from 'quantscope/models';
import { bytesOf, f32, folderWith, safetensors } from '../open/builders.js';

/** Seeded, from -1 to 1. */
export function uniform(length, seed = 1) {
  let state = seed;
  return Float32Array.from({ length }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return state / 2 ** 31;
  });
}

/** A row for `safetensors`. `change` may alter the values first. */
export function weight(name, shape, change = () => {}) {
  const values = uniform(
    shape.reduce((size, dim) => size * dim, 1),
    name.length,
  );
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

export const pathOf = (bytes) => join(folderWith({ 'model.safetensors': bytes }), 'model.safetensors');
export const openOnDisk = (tensors) => open(pathOf(safetensors(tensors)));

export const writtenBytes = async (model, scheme, options) =>
  Buffer.from(await new Response(write(model, scheme, { format: 'safetensors', ...options })).arrayBuffer());

export const tensorNamed = (analysis, name) => analysis.tensors.find((tensor) => tensor.name === name);
