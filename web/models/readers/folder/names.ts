// What a file's name says about its place in a model's folder.
import { FOREIGN_EXTENSIONS } from '../foreign.js';
import { extensionOf } from '../reader.js';
import { READERS } from '../table.js';

/** Files of settings that say how to read the weights beside them. */
const SIDECARS = ['config.json', 'quantize_config.json', 'quant_config.json', 'hf_quant_config.json'];

export const isSidecar = (name: string): boolean => SIDECARS.includes(name);

const COMPANIONS =
  /^((\w+_)?config(_\w+)?\.json|(tokenizer|vocab|merges|chat_template)\.(json|txt|model|jinja)|(special_tokens_map|added_tokens|modules)\.json|README\.md|LICEN[CS]E(\.\w+)?|\.gitattributes)$/;

/** Whether a file of this name usually comes with a model's weights, as its settings, its tokenizer and its card do. */
export const isCompanion = (name: string): boolean => COMPANIONS.test(name);

/** For the error of a conversion, and the warning before any other file is written. */
export const unmergedAdapter = (name: string): string =>
  `The folder also holds the adapter ${name}, which Transformers applies, but a file made from these weights would lack. ` +
  "Merge it first, with PEFT's merge_and_unload() and save_pretrained(). For the base model alone, name its weights " +
  'file or its index, or move the adapter out of the folder';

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
