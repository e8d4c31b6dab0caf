// Settings that a model's folder has outside its config: pooling, and defaults for sampling.
import { isRecord } from '../../core/arguments.js';
import { damaged, someOf } from '../limits.js';
import { cannotConvert, type Folder, missingFile } from './folder.js';
import type { Setting } from './metadata.js';

/** llama.cpp's number for each mode, by its name in newer and in older versions of Sentence Transformers. */
const POOLING = new Map<unknown, number>([
  ...(['mean', 'mean_tokens'].map((name) => [name, 1]) as [string, number][]),
  ...(['cls', 'cls_token'].map((name) => [name, 2]) as [string, number][]),
  ['lasttoken', 3],
]);
/** llama.cpp normalises its embeddings unless it is told not to. */
const MODULES = ['Transformer', 'Pooling', 'Normalize'];

/** Undefined unless the folder is one of Sentence Transformers'. */
export async function poolingType(folder: Folder): Promise<number | undefined> {
  const modules = await folder.json('modules.json');
  if (modules === undefined) return undefined;
  if (!Array.isArray(modules) || !modules.every(isRecord)) throw damaged('modules.json', 'it must list objects');
  const kinds = modules.map(({ type }) => String(type).replace(/.*\./, ''));
  const unknown = kinds.find((kind) => !MODULES.includes(kind));
  if (unknown)
    throw cannotConvert(`modules.json lists a ${unknown} module, and the embeddings would be wrong without it`);
  const module = modules[kinds.indexOf('Pooling')];
  if (!module) return undefined;
  const name = `${module.path}/config.json`;
  const config = await folder.record(name);
  if (!config) throw missingFile(name);
  const switched = Object.keys(config).flatMap(
    (key) => (config[key] === true && /^pooling_mode_(.+)/.exec(key)?.[1]) || [],
  );
  const modes = config.pooling_mode == null ? switched : [config.pooling_mode].flat().map(String);
  const type = modes.length === 1 ? POOLING.get(modes[0]) : undefined;
  if (type === undefined)
    throw cannotConvert(`the pooling is ${someOf(modes) || 'not stated'}, not one of mean, cls and lasttoken`);
  return type;
}

/** By generation_config.json's key. */
const SAMPLING = {
  top_k: ['top_k', 'i32'],
  top_p: ['top_p', 'f32'],
  min_p: ['min_p', 'f32'],
  temperature: ['temp', 'f32'],
  repetition_penalty: ['penalty_repeat', 'f32'],
} as const;

export async function samplingSettings(folder: Folder): Promise<Setting[]> {
  const config = (await folder.record('generation_config.json')) ?? {};
  return Object.entries(SAMPLING).flatMap(([name, [key, type]]): Setting[] => {
    const value = config[name];
    return typeof value === 'number' ? [[`general.sampling.${key}`, type, value]] : [];
  });
}
