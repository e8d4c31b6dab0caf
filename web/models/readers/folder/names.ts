// What a file's name says about its place in a model's folder.
import { FOREIGN_EXTENSIONS } from '../foreign.js';
import { extensionOf } from '../reader.js';
import { READERS } from '../table.js';

/** Files of settings that say how to read the weights beside them. */
const SIDECARS = ['config.json', 'quantize_config.json', 'quant_config.json', 'hf_quant_config.json'];

export const isSidecar = (name: string): boolean => SIDECARS.includes(name);

/**
 * For an index of shards, the name that the model would have as one file: model.safetensors for
 * model.safetensors.index.json, and model.fp16.safetensors for model.safetensors.index.fp16.json.
 */
export function unshardedName(name: string): string | undefined {
  const [, stem, extension, variant = ''] = /^([^.].*)(\.\w+)\.index(\.\w+)?\.json$/i.exec(name) ?? [];
  return stem && stem + variant + extension;
}

/** The row of the reader table that a file's extension suggests, or one past the last for a model that none reads. */
export function rankOf(name: string): number | undefined {
  const extension = extensionOf(name);
  const row = READERS.findIndex(({ extensions }) => extensions.includes(extension));
  if (row >= 0) return row;
  return FOREIGN_EXTENSIONS.includes(extension) ? READERS.length : undefined;
}
