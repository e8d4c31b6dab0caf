// Files on disk, through quantscope's public API.
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { open, write } from 'quantscope/models';
import { THREADS } from './llama.js';

export const workers = THREADS > 1 ? THREADS : 0;

export async function withModel(path, use) {
  const model = await open(path);
  try {
    return await use(model);
  } finally {
    model.close();
  }
}

export const save = (model, schemeOrPlan, path, options) =>
  pipeline(write(model, schemeOrPlan, { format: 'gguf', workers, ...options }), createWriteStream(path));

/** Each tensor's type, by name. */
export const typesIn = (path) =>
  withModel(path, (model) => Object.fromEntries(model.tensors.map(({ name, dtype }) => [name, dtype])));
