// Rotary position embeddings: their settings in either form of config, and their scaling.
import { isRecord } from '../../core/arguments.js';
import { inWords } from '../../core/errors.js';
import type { Config } from '../architectures/architecture.js';
import { damaged } from '../limits.js';
import { cannotConvert } from './folder.js';
import type { Setting } from './metadata.js';

/** For each kind of scaling: the keys that it is read from. */
const KEYS: Record<string, readonly string[]> = {
  default: [],
  linear: ['factor'],
  // It changes nothing within the context that the model was trained for.
  dynamic: ['factor', 'original_max_position_embeddings'],
  yarn: ['factor', 'original_max_position_embeddings'],
  llama3: ['factor', 'original_max_position_embeddings', 'low_freq_factor', 'high_freq_factor'],
};
/** Other keys may be there with these values, which are llama.cpp's. */
const ASSUMED: Record<string, unknown> = { beta_fast: 32, beta_slow: 1, truncate: true };

/** Puts what Transformers 5 keeps in `rope_parameters` where version 4 has it. */
export function liftRope(config: Config): Record<string, unknown> {
  const given = config.rope_parameters ?? config.rope_scaling ?? {};
  if (!isRecord(given)) throw damaged('config.json', `its RoPE settings must be an object, but are ${inWords(given)}`);
  const { full_attention: full = given, sliding_attention: local = {} } = given as Record<string, Config | undefined>;
  const { rope_theta: theta, partial_rotary_factor: share, ...scaling } = full ?? {};
  const { rope_theta: localTheta, rope_type: localType = 'default' } = local ?? {};
  if (localType !== 'default') throw cannotConvert(`the sliding layers have the RoPE scaling ${inWords(localType)}`);
  return {
    ...config,
    rope_theta: theta ?? config.rope_theta,
    rope_local_base_freq: localTheta ?? config.rope_local_base_freq,
    partial_rotary_factor: share ?? config.partial_rotary_factor,
    rope_scaling: scaling,
  };
}

/** Llama 3 slows the long waves by `factor`, leaves the short ones, and blends those between. Gives each divisor. */
function llama3Divisors(config: Config, number: (key: string) => number): number[] {
  const [factor, low, high] = [number('factor'), number('low_freq_factor'), number('high_freq_factor')];
  const [size, context] = [Number(config.head_dim), number('original_max_position_embeddings')];
  return Array.from({ length: size / 2 }, (_, pair) => {
    const turns = context / (2 * Math.PI * Number(config.rope_theta) ** ((2 * pair) / size));
    const blend = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    return 1 / ((1 - blend) / factor + blend);
  });
}

/** `config` has been through `liftRope`. */
export function ropeScaling(
  config: Config,
  types?: readonly string[],
): { settings: Setting[]; frequencies?: number[] } {
  const { rope_type: named, type: older, ...values } = config.rope_scaling as Config;
  const type = String(named ?? older ?? 'default');
  if (type !== 'default' && !types?.includes(type)) {
    throw cannotConvert(`the RoPE scaling ${inWords(type)} is not known for this architecture`);
  }
  for (const [key, value] of Object.entries(values)) {
    if (value !== null && !KEYS[type]?.includes(key) && value !== ASSUMED[key]) {
      throw cannotConvert(
        `the RoPE setting ${key}, which is ${inWords(value)}, is not known for the scaling ${inWords(type)}`,
      );
    }
  }
  function number(key: string): number {
    const value =
      values[key] ?? (key === 'original_max_position_embeddings' ? config.max_position_embeddings : undefined);
    if (typeof value === 'number' && value > 0 && Number.isFinite(Math.fround(value))) return value;
    throw damaged('config.json', `the RoPE scaling's ${key} must be a number above 0, but is ${inWords(value)}`);
  }
  if (type === 'llama3') return { settings: [], frequencies: llama3Divisors(config, number) };
  if (type !== 'linear' && type !== 'yarn') return { settings: [] };
  const settings: Setting[] = [
    ['rope.scaling.type', 'string', type],
    ['rope.scaling.factor', 'f32', number('factor')],
  ];
  if (type === 'linear') return { settings };
  const context = number('original_max_position_embeddings');
  if (!Number.isInteger(context) || context >= 2 ** 32)
    throw damaged('config.json', `original_max_position_embeddings must be a whole number, but is ${context}`);
  return { settings: [...settings, ['rope.scaling.original_context_length', 'u32', context]] };
}
