// A model's config.json, as llama.cpp's settings.
import { isRecord } from '../../core/arguments.js';
import { inWords } from '../../core/errors.js';
import type { Architecture, Config, Conversion } from '../architectures/architecture.js';
import { ARCHITECTURES } from '../architectures/table.js';
import { damaged, quoted, someOf } from '../limits.js';
import { cannotConvert } from './folder.js';
import type { Setting } from './metadata.js';
import { liftRope, ropeScaling } from './rope.js';

export type Convertible = Architecture & { conversion: Conversion; ggufNames: readonly string[] };

export const CONVERTIBLE = ARCHITECTURES.filter((row): row is Convertible => row.conversion !== undefined);

/** The settings that are not whole numbers. */
const TYPES: Record<string, 'f32' | 'bool'> = {
  'attention.layer_norm_epsilon': 'f32',
  'attention.layer_norm_rms_epsilon': 'f32',
  'rope.freq_base': 'f32',
  'rope.freq_base_swa': 'f32',
  final_logit_softcapping: 'f32',
  'attention.causal': 'bool',
  use_parallel_residual: 'bool',
};
const REQUIRED = ['block_count', 'embedding_length', 'feed_forward_length', 'attention.head_count'];

export const wrongSetting = (key: string, expected: string, value: unknown) =>
  damaged('config.json', value == null ? `it has no ${key}` : `${key} must be ${expected}, but is ${inWords(value)}`);

export function architectureOf(file: Config): Convertible {
  const { model_type: type, auto_map: code } = file;
  if (typeof type !== 'string') throw wrongSetting('model_type', 'a string', type);
  const found = CONVERTIBLE.find(({ conversion }) => conversion.modelTypes.includes(type));
  const known = CONVERTIBLE.flatMap(({ conversion }) => conversion.modelTypes);
  if (!found) throw cannotConvert(`the architecture ${quoted(type)} is not one of ${someOf(known, known.length)}`);
  if (isRecord(code) && Object.keys(code).some((key) => key.startsWith('AutoModel'))) {
    throw cannotConvert(`the auto_map in config.json says that this ${type} model runs on code of its own`);
  }
  return found;
}

/** As Transformers would see it, whichever version wrote it. */
export function completeConfig(file: Config, { defaults, fixed, misfit }: Conversion): Config {
  const config: Record<string, unknown> = liftRope({ ...file, ...(isRecord(file.text_config) && file.text_config) });
  for (const [key, usual] of Object.entries(defaults))
    config[key] ??= typeof usual === 'function' ? usual(config) : usual;
  for (const [key, allowed] of Object.entries(fixed)) {
    if (config[key] == null || allowed.includes(config[key])) continue;
    const assumed = allowed.length > 0 ? `llama.cpp takes ${inWords(allowed[0])}` : 'llama.cpp has none';
    throw cannotConvert(`${key} is ${inWords(config[key])}, where ${assumed}`);
  }
  const problem = misfit?.(config);
  if (problem) throw cannotConvert(problem);
  return config;
}

function toSetting(key: string, type: 'u32' | 'f32' | 'bool', name: string, value: unknown): Setting {
  if (type === 'bool') {
    if (typeof value === 'boolean') return [key, type, value];
    throw wrongSetting(name, 'true or false', value);
  }
  const fits =
    type === 'f32' ? Number.isFinite(Math.fround(Number(value))) : Number.isInteger(value) && Number(value) < 2 ** 32;
  if (typeof value === 'number' && value > 0 && fits) return [key, type, value];
  throw wrongSetting(name, type === 'f32' ? 'a number above 0' : 'a whole number from 1', value);
}

/** Far above any model's. The RoPE divisors are worked out before the weights can contradict the config. */
const MOST_HEAD_SIZE = 2 ** 16;

/** The shapes of the weights can fit although the heads do not divide them. */
function checkHeads(settings: readonly Setting[], { ropeTypes }: Conversion): void {
  const count = (key: string) => settings.find(([other]) => other === key)?.[2] as number | undefined;
  const [width = 0, heads = 0] = [count('embedding_length'), count('attention.head_count')];
  const [size, keyHeads] = [count('attention.key_length') ?? width / heads, count('attention.head_count_kv') ?? heads];
  const rotated = count('rope.dimension_count') ?? size;
  const check = (holds: boolean, problem: string) => {
    if (!holds) throw damaged('config.json', problem);
  };
  check(Number.isInteger(size), `${heads} heads do not divide a width of ${width}`);
  check(size <= MOST_HEAD_SIZE, `no model has heads of ${size} values`);
  check(heads % keyHeads === 0, `${keyHeads} key heads do not divide ${heads} heads`);
  check(
    !ropeTypes || (rotated % 2 === 0 && rotated <= size),
    `RoPE cannot turn ${rotated} of a head's ${size} values in pairs`,
  );
}

/** The keys lack the architecture's name. `frequencies` is the tensor that some kinds of RoPE scaling need. */
export function modelSettings(config: Config, conversion: Conversion) {
  const settings = Object.entries(conversion.settings).flatMap(([key, name]) =>
    config[name] == null && !REQUIRED.includes(key) ? [] : [toSetting(key, TYPES[key] ?? 'u32', name, config[name])],
  );
  checkHeads(settings, conversion);
  const scaling = ropeScaling(config, conversion.ropeTypes);
  const { sliding_window: window, max_position_embeddings: context } = config;
  const notices =
    conversion.losesWindow?.(config) && typeof window === 'number' && window < Number(context)
      ? [
          `llama.cpp has no sliding window for this architecture, so beyond ${window} tokens its results differ from Transformers'.`,
        ]
      : [];
  return { settings: [...settings, ...scaling.settings], frequencies: scaling.frequencies, notices };
}
